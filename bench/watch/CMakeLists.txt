include_directories(${PROJECT_SOURCE_DIR}/tests)
tokwatt_benchmark(watch_figures tokwatt::watch tokwatt::load tokwatt::simulator)
