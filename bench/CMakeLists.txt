plica_require(nlohmann_json)

add_executable(plica_bench layouts.cpp)
plica_set_warnings(plica_bench)
target_link_libraries(plica_bench PRIVATE plica_oracle nlohmann_json::nlohmann_json)
