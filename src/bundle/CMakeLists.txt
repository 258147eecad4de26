tokwatt_library(bundle tokwatt::report)
target_link_libraries(tokwatt_bundle PRIVATE minizip::static)
# The time goes to zlib and SQLite, and full optimisation doubles the build time.
target_compile_options(tokwatt_bundle PRIVATE -Og)
