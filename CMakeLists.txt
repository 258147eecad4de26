cmake_minimum_required(VERSION 3.25)
project(tokwatt VERSION 0.2.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# Designated initialisers leave out fields on purpose, and GCC 12 misjudges std::optional as uninitialised.
add_compile_options(-Wall -Wextra -Wpedantic -Wno-missing-field-initializers
                    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)

# Most of a file's compile time goes to its headers, so several compile as one. Names must then be unique in a folder.
option(CMAKE_UNITY_BUILD "Compile a folder's files in batches; OFF rebuilds sooner after a small change" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)

option(TOKWATT_TESTS "Build the tests and benchmarks" ON)

include(cmake/targets.cmake)
if(EMSCRIPTEN)
  add_subdirectory(web/wasm)
  return()
endif()
include(cmake/dependencies.cmake)
include(cmake/web.cmake)

file(GLOB folders CONFIGURE_DEPENDS src/*/CMakeLists.txt)
if(TOKWATT_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  file(GLOB checks CONFIGURE_DEPENDS tests/*/CMakeLists.txt bench/*/CMakeLists.txt)
endif()
foreach(list_file IN LISTS folders checks)
  cmake_path(GET list_file PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
include(cmake/install.cmake)
