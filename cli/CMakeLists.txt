plica_require(CLI11)
plica_require(nlohmann_json)

add_executable(plica_cli main.cpp devices.cpp info.cpp steps.cpp)
plica_set_warnings(plica_cli)
target_compile_options(plica_cli PRIVATE $<$<CONFIG:Sanitize>:-O0>)
set_target_properties(plica_cli PROPERTIES
  OUTPUT_NAME plica
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(plica_cli PRIVATE plica::plica CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
