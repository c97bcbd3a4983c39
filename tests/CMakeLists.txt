plica_require(GTest)

add_library(plica_oracle STATIC support/oracle.cpp)
plica_set_warnings(plica_oracle)
target_include_directories(plica_oracle PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(plica_oracle PUBLIC plica::plica fmt::fmt)

set(suites base layout symbolic plan runtime backend tensor io)
list(TRANSFORM suites APPEND /*_test.cpp OUTPUT_VARIABLE patterns)
file(GLOB sources CONFIGURE_DEPENDS ${patterns})
add_executable(plica_tests ${sources} support/chains.cpp support/checks.cpp support/guarded.cpp
  support/symbolic_chains.cpp support/targets.cpp)
plica_set_warnings(plica_tests)
plica_precompile(plica_tests <gmock/gmock.h> <plica/plica.h> <random>)
target_link_libraries(plica_tests PRIVATE plica_oracle hwy::hwy OpenCL::OpenCL GTest::gmock
  GTest::gtest_main)
# The tests themselves spend longer compiling than running.
target_compile_options(plica_tests PRIVATE -O1)

# It counts allocations by replacing operator new, so it is a program of its own.
add_executable(plica_allocation_tests allocations.cpp)
plica_set_warnings(plica_allocation_tests)
target_link_libraries(plica_allocation_tests PRIVATE plica_oracle GTest::gtest_main)

include(GoogleTest)
gtest_discover_tests(plica_tests DISCOVERY_TIMEOUT 60)
gtest_discover_tests(plica_allocation_tests DISCOVERY_TIMEOUT 60)

# Oclgrind reports a fault and goes on. It is loaded ahead of all else, which a sanitizer forbids.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  add_test(NAME Families.UnderOclgrind COMMAND oclgrind --data-races --uniform-writes --check-api
    --max-wgsize 256 --local-mem-size 32768 $<TARGET_FILE:plica_tests> --gtest_filter=Families.*)
  set_tests_properties(Families.UnderOclgrind PROPERTIES ENVIRONMENT PLICA_CACHE_MB=0
    FAIL_REGULAR_EXPRESSION "Invalid |data race|Oclgrind - |OCLGRIND|Work-group divergence|Unaligned")
endif()
