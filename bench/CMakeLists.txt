plica_require(CLI11)
plica_require(nlohmann_json)

add_executable(plica_bench copy_limit.cpp device_peers.cpp layouts.cpp)
plica_set_warnings(plica_bench)
target_compile_options(plica_bench PRIVATE -O1)  # What it times is in libraries.
target_link_libraries(plica_bench PRIVATE plica_oracle CLI11::CLI11 nlohmann_json::nlohmann_json
  OpenCL::OpenCL)
set_source_files_properties(copy_limit.cpp PROPERTIES COMPILE_OPTIONS -O2)
add_library(plica_copy_limit MODULE EXCLUDE_FROM_ALL copy_limit.cpp)  # For copy_limit.py.

add_executable(plica_stencil EXCLUDE_FROM_ALL stencil.cpp)
target_compile_options(plica_stencil PRIVATE -march=native -ffp-contract=off)
target_link_libraries(plica_stencil PRIVATE plica::plica fmt::fmt)

add_executable(plica_callers EXCLUDE_FROM_ALL callers.cpp)
target_link_libraries(plica_callers PRIVATE plica::plica fmt::fmt)

# Only on request. The peers are headers, so they get all that this machine's processor can do.
find_package(Eigen3 QUIET NO_MODULE)
find_package(xtensor QUIET)
find_package(Threads REQUIRED)
if(Eigen3_FOUND AND xtensor_FOUND)
  add_executable(plica_permutations EXCLUDE_FROM_ALL permutations.cpp)
  target_compile_options(plica_permutations PRIVATE -march=native)
  target_link_libraries(plica_permutations
    PRIVATE plica::plica fmt::fmt Eigen3::Eigen xtensor Threads::Threads)
endif()
