file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
find_package(CUDAHeaders QUIET)
if(CUDAHeaders_FOUND)
  list(FILTER sources EXCLUDE REGEX "/gpu/cuda/absent.cpp$")
else()
  message(STATUS "plica: building without CUDA, as CUDA_HOME has no cuda.h and nvrtc.h of 12.5 or later")
  list(FILTER sources EXCLUDE REGEX "/gpu/cuda/(api|compiler|cuda_driver|devices|staging).cpp$")
endif()

# Always shared: users then link quickly, and need none of plica's dependencies to build.
add_library(plica SHARED ${sources})
add_library(plica::plica ALIAS plica)
plica_set_warnings(plica)
plica_precompile(plica <fmt/core.h>)
plica_unite(plica)
set_target_properties(plica PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  VISIBILITY_INLINES_HIDDEN ON)
if(NOT SKBUILD)  # A wheel cannot hold the links that versions bring.
  set_target_properties(plica PROPERTIES
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()
target_compile_features(plica PUBLIC cxx_std_20)
target_include_directories(plica
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})

plica_require(fmt)
plica_require(hwy)
plica_require(libzip)
plica_require(nlohmann_json)
plica_require(OpenCLHeaders)
plica_require(pthreadpool)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)  # libzip needs it too.
target_link_libraries(plica PRIVATE fmt::fmt hwy::hwy libzip::zip nlohmann_json::nlohmann_json
  OpenCL::Headers pthreadpool::pthreadpool
  ZLIB::ZLIB Threads::Threads ${CMAKE_DL_LIBS} $<TARGET_NAME_IF_EXISTS:CUDAHeaders::CUDAHeaders>)

# Results must not depend on the instruction set, so a*b+c is never contracted. Floating-point
# exceptions and errno are not observed, which lets the kernels vectorise.
target_compile_options(plica PRIVATE -ffp-contract=off -fno-trapping-math -fno-math-errno)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  target_compile_options(plica PRIVATE -fno-semantic-interposition)
  target_link_options(plica PRIVATE LINKER:-Bsymbolic-functions)
endif()
set_source_files_properties(base/version.cpp PROPERTIES
  COMPILE_DEFINITIONS PLICA_VERSION="${PROJECT_VERSION}")
# Branches are predicted better than a jump through a table, above all in virtual machines.
set_source_files_properties(backend/cpu/chain_kernels.cpp PROPERTIES
  COMPILE_OPTIONS -fno-jump-tables SKIP_PRECOMPILE_HEADERS ON)
