# A project that has plica's source within its own. `./dev portable` builds it.
cmake_minimum_required(VERSION 3.25)
project(parent CXX)
add_subdirectory(../../.. plica)
add_executable(heat ../../../examples/heat.cpp)
target_link_libraries(heat PRIVATE plica::plica)
