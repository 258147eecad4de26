include(${CMAKE_CURRENT_LIST_DIR}/embed.cmake)

# tokwatt_library(NAME USES...): every .cpp under the calling folder, as tokwatt::NAME.
function(tokwatt_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(tokwatt_${name} STATIC ${sources})
  add_library(tokwatt::${name} ALIAS tokwatt_${name})
  target_include_directories(tokwatt_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>)
  target_link_libraries(tokwatt_${name} PUBLIC ${ARGN})
endfunction()

# tokwatt_test(NAME USES...): every *_test.cpp of the calling folder, as the program NAME_test.
function(tokwatt_test name)
  file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE ${ARGN} GTest::gtest_main)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  # Test bodies run once, so optimising them only costs build time.
  target_compile_options(${name}_test PRIVATE -O0)
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

# tokwatt_benchmark(NAME USES...): NAME.cpp of the calling folder, as build/bench/NAME, built on request.
function(tokwatt_benchmark name)
  add_executable(${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
endfunction()
