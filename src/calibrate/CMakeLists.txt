tokwatt_library(calibrate tokwatt::analysis tokwatt::planner)
# Nothing here is on a hot path, and full optimisation doubles the build time.
target_compile_options(tokwatt_calibrate PRIVATE -Og)
