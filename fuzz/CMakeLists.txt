# A project of its own, because libFuzzer needs Clang. Run it with ./dev fuzz.
cmake_minimum_required(VERSION 3.25)
project(tokwatt_fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH root)
include(${root}/cmake/dependencies.cmake)

# Unoptimised, since compiling is most of what a brief run costs.
add_compile_options(-O0 -w -gline-tables-only -D_GLIBCXX_ASSERTIONS -fsanitize=fuzzer-no-link,address,undefined
                    -fno-sanitize-recover=all)
# The ordinary build holds each parser too, in one object with its neighbours. The first definition, the sanitized one, wins.
add_link_options(-fsanitize=fuzzer,address,undefined -Wl,--allow-multiple-definition)
include_directories(${root}/src)
file(GLOB archives CONFIGURE_DEPENDS ${root}/build/src/*/libtokwatt_*.a)
list(JOIN archives "," archives)

add_library(driver OBJECT driver.cpp)
target_precompile_headers(driver PRIVATE prelude.hpp)

# fuzz_target(NAME PARSER...): NAME.cpp, seeded from seeds/NAME/. Only the parsers named, from src/, are compiled again
# with sanitizers; whatever else they call comes from the ordinary build, which keeps this one short.
function(fuzz_target name)
  list(TRANSFORM ARGN PREPEND ${root}/src/)
  add_executable(${name} ${name}.cpp ${ARGN})
  target_link_libraries(${name} PRIVATE driver "$<LINK_GROUP:RESCAN,${archives}>" SQLite::SQLite3 OpenSSL::SSL
                                        yaml::static)
  target_precompile_headers(${name} REUSE_FROM driver)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/targets)
endfunction()

# Recordings and sensors
fuzz_target(table recording/table.cpp recording/timestamp.cpp)
fuzz_target(capture recording/table.cpp recording/capture_requests.cpp recording/capture_samples.cpp
            recording/nvidia_smi.cpp recording/dmon.cpp recording/log_clock.cpp recording/interleaving.cpp)
fuzz_target(blocks recording/blocks.cpp)
fuzz_target(outline recording/outline.cpp)
fuzz_target(exposition sensors/exposition.cpp sensors/server_metrics.cpp sensors/dcgm_fields.cpp)

# Load
fuzz_target(stream load/answer.cpp load/answer_embeddings.cpp load/answer_tokens.cpp load/event_splitter.cpp
            load/event_reader.cpp load/usage.cpp load/usage_series.cpp)
fuzz_target(http net/http_parser.cpp net/url.cpp)
fuzz_target(workload replay/json_records.cpp replay/dataset_file.cpp replay/logged_request.cpp replay/messages.cpp
            replay/trace_file.cpp replay/trace_rows.cpp workload/lengths.cpp workload/recorded.cpp)

# Catalog
fuzz_target(config base/json_node.cpp catalog/json_document.cpp catalog/hf_config.cpp catalog/hf_shape.cpp catalog/hf_quantisation.cpp
            catalog/module_patterns.cpp catalog/entry_reader.cpp catalog/build_model.cpp catalog/mixers.cpp)

