tokwatt_library(run tokwatt::analysis tokwatt::replay tokwatt::sensors tokwatt::simulator)
# Nothing here is on a hot path, and full optimisation doubles the build time.
target_compile_options(tokwatt_run PRIVATE -O1)
