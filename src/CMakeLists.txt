file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
find_package(CUDAHeaders QUIET)
if(CUDAHeaders_FOUND)
  list(FILTER sources EXCLUDE REGEX "/gpu/cuda/absent.cpp$")
else()
  message(STATUS "plica: building without CUDA, as CUDA_HOME has no cuda.h and nvrtc.h of 12.5 or later")
  list(FILTER sources EXCLUDE REGEX "/gpu/cuda/(api|compiler|cuda_driver|devices|staging).cpp$")
endif()

if(PLICA_CHUNKED_FORMATS)
  include(ChunkedFormats)
endif()
if(TARGET plica_formats)
  list(FILTER sources EXCLUDE REGEX "/io/chunked/absent.cpp$")
else()
  list(FILTER sources EXCLUDE REGEX "/io/(chunked/(codecs|encoding)|(hdf5|tiff|zarr)/[a-z_0-9]+).cpp$")
endif()

add_library(plica_headers INTERFACE)
target_compile_features(plica_headers INTERFACE cxx_std_20)
target_include_directories(plica_headers INTERFACE ${PROJECT_SOURCE_DIR}/include)

# The sources are compiled once, with all names hidden but those that the public headers declare.
add_library(plica_objects OBJECT ${sources})
plica_set_warnings(plica_objects)
plica_precompile(plica_objects <fmt/core.h>)
plica_unite(plica_objects)
set_target_properties(plica_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(plica_objects PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})

# Always shared: users then link quickly, and need none of plica's dependencies to build.
add_library(plica SHARED)
add_library(plica::plica ALIAS plica)
target_link_libraries(plica PRIVATE plica_objects)
set_target_properties(plica PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT SKBUILD)  # A wheel cannot hold the links that versions bring.
  set_target_properties(plica PROPERTIES
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()
target_compile_features(plica PUBLIC cxx_std_20)
target_include_directories(plica
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

# Tests and benchmarks use the private headers, so they link this in place of the shared library.
add_library(plica_internals STATIC EXCLUDE_FROM_ALL)
target_include_directories(plica_internals INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(plica_internals PUBLIC plica_objects)

plica_require(dlpack)
plica_require(fmt)
plica_require(hwy)
plica_require(libdivide)
plica_require(libzip)
plica_require(nlohmann_json)
plica_require(OpenCLHeaders)
plica_require(sleef)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)  # libzip needs it too.
target_link_libraries(plica_objects PUBLIC plica_headers
  PRIVATE dlpack::dlpack fmt::fmt hwy::hwy hwy::hwy_contrib libzip::zip nlohmann_json::nlohmann_json
  OpenCL::Headers libdivide::libdivide sleef::sleef
  ZLIB::ZLIB Threads::Threads ${CMAKE_DL_LIBS} $<TARGET_NAME_IF_EXISTS:CUDAHeaders::CUDAHeaders>
  $<TARGET_NAME_IF_EXISTS:plica_formats>)

# Results must not depend on the instruction set, so a*b+c is never contracted. Floating-point
# exceptions and errno are not observed, which lets the kernels vectorise.
target_compile_options(plica_objects PRIVATE -ffp-contract=off -fno-trapping-math -fno-math-errno)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  target_compile_options(plica_objects PRIVATE -fno-semantic-interposition)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  target_link_options(plica PRIVATE LINKER:-Bsymbolic-functions "LINKER:--version-script=${exports}")
  set_target_properties(plica PROPERTIES LINK_DEPENDS ${exports})
endif()
set_source_files_properties(base/version.cpp PROPERTIES
  COMPILE_DEFINITIONS PLICA_VERSION="${PROJECT_VERSION}")
# Branches are predicted better than a jump through a table, above all in virtual machines.
set_source_files_properties(backend/cpu/compute/chain_kernels.cpp PROPERTIES
  COMPILE_OPTIONS -fno-jump-tables SKIP_PRECOMPILE_HEADERS ON)
# The sums of a product are the one place where a*b+c rounds once.
set_source_files_properties(backend/cpu/product/product_kernels.cpp PROPERTIES
  COMPILE_OPTIONS -ffp-contract=fast SKIP_PRECOMPILE_HEADERS ON)
