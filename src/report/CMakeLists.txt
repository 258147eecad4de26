tokwatt_library(report tokwatt::tune tokwatt::watch tokwatt::web)
# Nothing here is on a hot path, and full optimisation doubles the build time.
target_compile_options(tokwatt_report PRIVATE -Og)

# The JSON and the document each have their own rows, facts and findings, so they compile apart.
set_target_properties(tokwatt_report PROPERTIES UNITY_BUILD_MODE GROUP)
file(GLOB document *.cpp)
file(GLOB json *_json.cpp prediction.cpp)
foreach(group IN ITEMS document json)
  set_source_files_properties(${${group}} PROPERTIES UNITY_GROUP ${group})
endforeach()
