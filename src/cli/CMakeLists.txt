tokwatt_library(cli tokwatt::text tokwatt::bundle CLI11::CLI11)
# Nothing here is on a hot path, and full optimisation doubles the build time.
target_compile_options(tokwatt_cli PRIVATE -Og)

add_executable(tokwatt main.cpp)
target_link_libraries(tokwatt PRIVATE tokwatt::cli -static-libstdc++ -static-libgcc)
set_target_properties(tokwatt PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
