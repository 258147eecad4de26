tokwatt_library(study tokwatt::run yaml::static)
# Nothing here is on a hot path, and full optimisation doubles the build time.
target_compile_options(tokwatt_study PRIVATE -Og)
