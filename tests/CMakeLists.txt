add_library(plica_oracle STATIC
  support/chains.cpp support/eager.cpp support/model.cpp support/oracle.cpp support/tunings.cpp)
plica_set_warnings(plica_oracle)
plica_precompile(plica_oracle <fmt/core.h> <plica/plica.h> <random>)
target_compile_options(plica_oracle PRIVATE -O1)
target_include_directories(plica_oracle PUBLIC .)
target_link_libraries(plica_oracle PUBLIC plica_internals fmt::fmt)

add_subdirectory(fuzz)
if(NOT PLICA_BUILD_TESTS)
  return()
endif()

plica_require(GTest)
find_package(CUDAHeaders REQUIRED)

add_library(plica_folder STATIC support/folder.cpp)
plica_set_warnings(plica_folder)
target_link_libraries(plica_folder PUBLIC plica_oracle GTest::gtest_main)

set(suites base layout symbolic plan runtime backend tensor io)
list(TRANSFORM suites APPEND /*_test.cpp OUTPUT_VARIABLE patterns)
file(GLOB sources CONFIGURE_DEPENDS ${patterns})
add_executable(plica_tests ${sources} support/checks.cpp support/guarded.cpp
  support/symbolic_chains.cpp support/targets.cpp support/wrapped_driver.cpp)
plica_set_warnings(plica_tests)
plica_precompile(plica_tests <gmock/gmock.h> <plica/plica.h> <random>)
plica_unite(plica_tests)
target_link_libraries(plica_tests PRIVATE plica_folder dlpack::dlpack hwy::hwy
  CUDAHeaders::CUDAHeaders OpenCL::OpenCL GTest::gmock)

# It counts allocations by replacing operator new, so it is a program of its own.
add_executable(plica_allocation_tests allocations.cpp)
plica_set_warnings(plica_allocation_tests)
target_link_libraries(plica_allocation_tests PRIVATE plica_folder)

add_executable(plica_stress_tests stress.cpp)
plica_set_warnings(plica_stress_tests)
target_link_libraries(plica_stress_tests PRIVATE plica_folder)

# The tests themselves spend longer compiling than running.
foreach(target plica_folder plica_tests plica_allocation_tests plica_stress_tests)
  target_compile_options(${target} PRIVATE -O0)
endforeach()

add_library(fake_cuda MODULE support/fake_cuda.cpp)
plica_set_warnings(fake_cuda)
target_compile_features(fake_cuda PRIVATE cxx_std_20)
target_link_libraries(fake_cuda PRIVATE CUDAHeaders::CUDAHeaders)

add_library(frugal_opencl MODULE support/frugal_opencl.cpp)
plica_set_warnings(frugal_opencl)
target_compile_features(frugal_opencl PRIVATE cxx_std_20)
target_link_libraries(frugal_opencl PRIVATE OpenCL::OpenCL ${CMAKE_DL_LIBS})
target_link_options(frugal_opencl PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--no-as-needed>)

add_library(plica_killer MODULE cli/killer.cpp)
plica_set_warnings(plica_killer)
target_link_libraries(plica_killer PRIVATE ${CMAKE_DL_LIBS})

include(GoogleTest)
gtest_discover_tests(plica_tests TEST_FILTER -OwnStream.* DISCOVERY_TIMEOUT 60)
gtest_discover_tests(plica_tests TEST_FILTER OwnStream.*-*.KernelsRun* DISCOVERY_TIMEOUT 60
  PROPERTIES LABELS cuda ENVIRONMENT PLICA_CUDA_LIBRARY=${CMAKE_CURRENT_BINARY_DIR}/libfake_cuda.so)
gtest_discover_tests(plica_allocation_tests DISCOVERY_TIMEOUT 60)
gtest_discover_tests(plica_stress_tests TEST_FILTER -*.DISABLED_* DISCOVERY_TIMEOUT 60)

if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  # NVRTC compiles every kernel of the contract suite, which then runs on OpenCL.
  foreach(suite Families Contract)
    add_test(NAME ${suite}.UnderNvrtc COMMAND plica_tests --gtest_filter=${suite}.*:*/${suite}.*/Device)
    set_tests_properties(${suite}.UnderNvrtc PROPERTIES
      LABELS cuda COST 100 ENVIRONMENT PLICA_TEST_DEVICE=nvrtc)
  endforeach()

  add_test(NAME Contract.WithoutSubnormals COMMAND plica_tests
    --gtest_filter=*.Transcendental*/Device:*.EveryCast*/Device:*.Variances*/Device)
  set_tests_properties(Contract.WithoutSubnormals PROPERTIES
    ENVIRONMENT PLICA_OPENCL_LIBRARY=${CMAKE_CURRENT_BINARY_DIR}/libfrugal_opencl.so)

  # Oclgrind reports a fault and goes on. It is loaded ahead of all else, which a sanitizer forbids.
  # Without malloc's thread cache, a write to freed memory ends the process.
  add_test(NAME Families.UnderOclgrind COMMAND oclgrind --data-races --uniform-writes --check-api
    --max-wgsize 256 --local-mem-size 32768 $<TARGET_FILE:plica_tests> --gtest_filter=Families.*)
  set_tests_properties(Families.UnderOclgrind PROPERTIES
    ENVIRONMENT "PLICA_CACHE_MB=0;GLIBC_TUNABLES=glibc.malloc.tcache_count=0;MALLOC_PERTURB_=165"
    FAIL_REGULAR_EXPRESSION "Invalid |data race|Oclgrind - |OCLGRIND|Work-group divergence|Unaligned")
endif()
