# plica_require(NAME) finds an installed package, or else builds a pinned release with plica.
include(FetchContent)
list(APPEND CMAKE_MODULE_PATH ${CMAKE_CURRENT_LIST_DIR})

# Per package: the oldest version that works, the repository, and the release to fetch.
set(plica_pin_fmt 9 fmtlib/fmt 10.2.1)
set(plica_pin_hwy 1.0.3 google/highway 1.2.0)
set(plica_pin_sleef 0 shibatch/sleef 3.6.1)
set(plica_pin_libdivide 0 ridiculousfish/libdivide v5.1)
set(plica_pin_libzip 0 nih-at/libzip v1.10.1)
set(plica_pin_dlpack 1.1 dmlc/dlpack v1.1)
set(plica_pin_OpenCLHeaders 0 KhronosGroup/OpenCL-Headers v2024.05.08)
set(plica_pin_CLI11 2.1 CLIUtils/CLI11 v2.4.2)
set(plica_pin_nlohmann_json 3.9 nlohmann/json v3.11.3)
set(plica_pin_GTest 1.12 google/googletest v1.14.0)

function(plica_require name)
  list(GET plica_pin_${name} 0 version)
  list(GET plica_pin_${name} 1 repository)
  list(GET plica_pin_${name} 2 release)
  find_package(${name} ${version} QUIET GLOBAL)
  if(${name}_FOUND)
    return()
  endif()

  message(STATUS "plica: ${name} is not installed, so fetching ${repository} ${release}")
  # Linked into plica statically, without their own tests, and not installed.
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  set(CMAKE_POLICY_VERSION_MINIMUM 3.5)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  foreach(option BUILD_DOC BUILD_EXAMPLES BUILD_MOCK BUILD_OSSFUZZ BUILD_REGRESS BUILD_TOOLS LIBZIP_DO_INSTALL
                 BUILD_SHARED_LIBS FMT_INSTALL HWY_ENABLE_EXAMPLES
                 HWY_ENABLE_INSTALL HWY_ENABLE_TESTS INSTALL_GTEST OPENCL_HEADERS_BUILD_TESTING
                 LIBDIVIDE_BUILD_TESTS SLEEF_BUILD_GNUABI_LIBS SLEEF_BUILD_TESTS)
    set(${option} OFF)
  endforeach()
  FetchContent_Declare(${name} GIT_REPOSITORY https://github.com/${repository}.git
                       GIT_TAG ${release} SYSTEM)
  FetchContent_MakeAvailable(${name})
  foreach(target ${name} ${name}_contrib)
    if(TARGET ${target} AND NOT TARGET ${name}::${target})
      add_library(${name}::${target} ALIAS ${target})
    endif()
  endforeach()
endfunction()
