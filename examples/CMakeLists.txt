find_package(Threads REQUIRED)

add_executable(plica_demo demo.cpp)
plica_set_warnings(plica_demo)
target_link_libraries(plica_demo PRIVATE plica::plica Threads::Threads)
