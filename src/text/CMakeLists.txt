tokwatt_library(text tokwatt::report)
# Nothing here is on a hot path, and full optimisation doubles the build time.
target_compile_options(tokwatt_text PRIVATE -Og)

# The meter's text and the planner's each have their own rows and figures, so they compile apart.
set_target_properties(tokwatt_text PROPERTIES UNITY_BUILD_MODE GROUP)
file(GLOB meter *.cpp)
file(GLOB planner plan_text.cpp recommend_text.cpp calibration_text.cpp)
foreach(group IN ITEMS meter planner)
  set_source_files_properties(${${group}} PROPERTIES UNITY_GROUP ${group})
endforeach()
