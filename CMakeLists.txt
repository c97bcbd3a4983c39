cmake_minimum_required(VERSION 3.25)
project(plica VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Tensors whose layout operations are free")

option(PLICA_BUILD_CLI "Build the plica command" ON)
option(PLICA_BUILD_PYTHON "Build the Python package" OFF)
option(PLICA_BUILD_TESTS "Build the tests, the examples and the benchmark" OFF)
option(PLICA_BUILD_FUZZERS "Build the libFuzzer targets, which needs Clang" OFF)
option(PLICA_CHUNKED_FORMATS "Read and write Zarr, HDF5 and TIFF, if their libraries are installed" ON)
option(PLICA_UNITY_BUILD "Compile each folder as one file" ON)
option(PLICA_WARNINGS_AS_ERRORS "Fail on compiler warnings" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)

function(plica_set_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wpedantic
                         $<$<BOOL:${PLICA_WARNINGS_AS_ERRORS}>:-Werror>)
  # Clang reports each formula that it cannot vectorise, and libstdc++ 12's own std::stable_sort.
  target_compile_options(${target} PRIVATE
    $<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-pass-failed -Wno-deprecated-declarations>)
endfunction()

# Parsing these takes longer than compiling most of plica's files.
function(plica_precompile target)
  target_precompile_headers(${target} PRIVATE <algorithm> <complex> <filesystem> <functional> <map>
    <memory> <mutex> <optional> <set> <span> <string> <variant> <vector> ${ARGN})
endfunction()

# Each file would compile the same inline functions again, so a folder is built as one. Kernels stay
# apart, because Highway includes their files several times.
function(plica_unite target)
  if(NOT PLICA_UNITY_BUILD)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources EXCLUDE REGEX "_kernels.cpp$")
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME name)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${name})
  endforeach()
endfunction()

add_subdirectory(src)
if(PLICA_BUILD_CLI OR PLICA_BUILD_PYTHON OR PLICA_BUILD_TESTS)
  add_subdirectory(cli)
endif()
if(PLICA_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(PLICA_BUILD_TESTS)
  enable_testing()
  find_package(OpenCL REQUIRED)  # These call it as a user would.
  if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE STREQUAL "Sanitize" AND NOT CMAKE_CROSSCOMPILING)
    add_subdirectory(bench)
    add_subdirectory(examples EXCLUDE_FROM_ALL)
  endif()
endif()
if(PLICA_BUILD_TESTS OR PLICA_BUILD_FUZZERS)
  add_subdirectory(tests)
endif()
if(NOT SKBUILD)
  include(cmake/Install.cmake)
endif()
