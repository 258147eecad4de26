tokwatt_library(planner tokwatt::base tokwatt::stats tokwatt::catalog tokwatt::workload)
foreach(file IN ITEMS default.json reference.json calculator-models.json calculator.csv serving.csv memory.csv
                      engines.csv vllm-h100-served.csv pools-accuracy.json)
  string(MAKE_C_IDENTIFIER ${file} function)
  tokwatt_embed(tokwatt_planner tokwatt::planner::embedded::${function} ${CMAKE_CURRENT_LIST_DIR}/../../data/calibration/${file})
endforeach()
# These only move values to and from JSON, and full optimisation triples their build time.
file(GLOB documents api/*.cpp)
set_source_files_properties(${documents} PROPERTIES COMPILE_OPTIONS -O1)
