tokwatt_library(tune tokwatt::study tokwatt::calibrate)
# Nothing here is on a hot path, and full optimisation doubles the build time.
target_compile_options(tokwatt_tune PRIVATE -Og)
