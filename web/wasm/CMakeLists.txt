# The planner as WebAssembly. cmake/web.cmake configures the project a second time, under Emscripten, to get here.
# Emscripten 3.1 has no std::ranges algorithms, and a 32-bit size_t: the folders built here must do without.

# The host's include folder would bring glibc's headers with it, so this one holds only links to the libraries.
set(headers ${PROJECT_BINARY_DIR}/headers)
file(MAKE_DIRECTORY ${headers})
foreach(library IN ITEMS nlohmann/json.hpp fmt/core.h)
  cmake_path(GET library PARENT_PATH folder)
  find_path(${folder}_HEADERS ${library} PATHS /usr/include NO_CMAKE_FIND_ROOT_PATH REQUIRED)
  file(CREATE_LINK ${${folder}_HEADERS}/${folder} ${headers}/${folder} SYMBOLIC)
endforeach()
foreach(target IN ITEMS nlohmann_json::nlohmann_json fmt::fmt-header-only)
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${headers})
endforeach()

# Without this flag, no catch block ever runs.
add_compile_options(-fwasm-exceptions)
foreach(layer IN ITEMS base stats catalog workload planner)
  add_subdirectory(${PROJECT_SOURCE_DIR}/src/${layer} ${layer} EXCLUDE_FROM_ALL)
endforeach()
# A third of the time otherwise goes to reading the same headers for every file.
target_precompile_headers(tokwatt_base PRIVATE <algorithm> <cmath> <functional> <map> <optional> <set> <variant>
                          <fmt/core.h> <nlohmann/json.hpp>)
target_precompile_headers(tokwatt_catalog REUSE_FROM tokwatt_base)
target_precompile_headers(tokwatt_planner REUSE_FROM tokwatt_base)

add_executable(planner bridge.cpp)
target_link_libraries(planner PRIVATE tokwatt::planner tokwatt::catalog tokwatt::base)
target_precompile_headers(planner REUSE_FROM tokwatt_base)
# Linking at -O1 skips Binaryen, which takes longer than all the rest of a rebuild and saves little once gzipped.
target_link_options(planner PRIVATE -O1 -fwasm-exceptions --no-entry -sMODULARIZE=1 -sENVIRONMENT=web,worker -sFILESYSTEM=0
                    -sALLOW_MEMORY_GROWTH=1 -sDYNAMIC_EXECUTION=0 -sEXPORTED_FUNCTIONS=_answer,_describe,_malloc,_free
                    -sEXPORTED_RUNTIME_METHODS=allocateUTF8,UTF8ToString)
set_target_properties(planner PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/..)
