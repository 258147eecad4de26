tokwatt_library(watch tokwatt::simulator tokwatt::analysis tokwatt::workload Boost::headers)
# Asio is slow to compile, so it stays out of the batch.
set_source_files_properties(page_server.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O1)
