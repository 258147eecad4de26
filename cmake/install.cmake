# Two components: `program`, which the packages hold, and `libraries`, for find_package(tokwatt).
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
install(TARGETS tokwatt)
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY packaging/watch DESTINATION ${CMAKE_INSTALL_DATADIR}/tokwatt)
install(FILES packaging/completions/tokwatt DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES packaging/completions/_tokwatt DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(FILES packaging/completions/tokwatt.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)

set(TOKWATT_NOTICES "" CACHE FILEPATH "The licences of what is linked in; with it, CPack makes the release packages")
if(TOKWATT_NOTICES)
  install(FILES ${TOKWATT_NOTICES} TYPE DOC)
  include(${PROJECT_SOURCE_DIR}/packaging/cpack.cmake)
endif()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME libraries)
set(headers ${CMAKE_INSTALL_INCLUDEDIR}/tokwatt)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/tokwatt)
foreach(name IN ITEMS base stats catalog workload planner recording analysis)
  set_target_properties(tokwatt_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS tokwatt_${name} EXPORT libraries INCLUDES DESTINATION ${headers})
endforeach()

# install_headers(FOLDER NAME...): src/FOLDER/NAME.hpp. A header is private until it is listed, and promised once it
# is released. A listed header may include only listed ones.
function(install_headers folder)
  list(TRANSFORM ARGN REPLACE ".+" "src/${folder}/\\0.hpp" OUTPUT_VARIABLE files)
  install(FILES ${files} DESTINATION ${headers}/${folder})
endfunction()
install_headers(analysis devices diff energy estimator gate latency level metering plateau precision published_ratio
                result run service student study temperature thermal_study traffic verdict window_study windows)
install_headers(base clock error files format json json_fwd json_node shell text_table version)
install_headers(catalog build_model catalog catalog_json catalog_text entry entry_reader fields figure format hardware
                hf_config hf_families hf_quantisation hf_shape json_document mixers model module_patterns storage words)
install_headers(planner/api documents json_api recommend_json)
install_headers(planner/cost constants deployment memory network power_limit stack step)
install_headers(planner/engines engine vllm)
install_headers(planner/fit calibration fit observation own_observation)
install_headers(planner/search candidates commands compare constant_set curves embedded evidence layouts levers plan question recommend
                resolve)
install_headers(planner/serving serving tails)
install_headers(recording blocks capture capture_samples compact csv_writer export folder gaps gpu_choice outline
                recording request_columns run_writer sqlite store stored_recording table text_file timestamp types
                varint)
install_headers(stats curve random series summary)
# The paths and names of earlier releases, forwarded to today's.
install(DIRECTORY compat/ DESTINATION ${headers} FILES_MATCHING PATTERN *.hpp)

target_compile_features(tokwatt_base INTERFACE $<INSTALL_INTERFACE:cxx_std_20>)
target_include_directories(tokwatt_base SYSTEM INTERFACE
                           $<INSTALL_INTERFACE:$<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>>)
install(EXPORT libraries NAMESPACE tokwatt:: FILE tokwatt-targets.cmake DESTINATION ${package})
configure_file(packaging/tokwatt-config.cmake.in tokwatt-config.cmake @ONLY)
write_basic_package_version_file(tokwatt-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tokwatt-config.cmake ${PROJECT_BINARY_DIR}/tokwatt-config-version.cmake
        DESTINATION ${package})
