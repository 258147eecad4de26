# The campaign is a library, since the benchmark runs it too and tests are not optimised.
add_library(fault_campaign STATIC campaign.cpp fault.cpp faulty_meter.cpp faulty_transport.cpp setting.cpp trial.cpp)
target_include_directories(fault_campaign PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fault_campaign PUBLIC tokwatt::run tokwatt::load tokwatt::simulator)
tokwatt_test(faults fault_campaign)
