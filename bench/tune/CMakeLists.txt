tokwatt_benchmark(tune_figures tokwatt::tune)
target_include_directories(tune_figures PRIVATE ${PROJECT_SOURCE_DIR}/tests)
