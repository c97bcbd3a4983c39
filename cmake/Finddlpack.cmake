# dlpack.h, from the system or from the Python package of TVM's FFI, where its authors publish it.
# The version that DLPack's own CMake package states lags behind, so the header is asked.
if(Python_EXECUTABLE)
  execute_process(COMMAND ${Python_EXECUTABLE} -c
                  "import importlib.util as u; print(*u.find_spec('tvm_ffi').submodule_search_locations)"
                  OUTPUT_VARIABLE package OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()

function(plica_has_recent_dlpack result folder)
  file(STRINGS ${folder}/dlpack/dlpack.h lines REGEX "^#define DLPACK_M(AJ|IN)OR_VERSION [0-9]+")
  string(REGEX MATCHALL "[0-9]+" numbers "${lines}")
  list(JOIN numbers . version)
  if(NOT "${version}" VERSION_GREATER_EQUAL "${dlpack_FIND_VERSION}" OR "${version}" VERSION_GREATER_EQUAL 2)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

find_path(dlpack_INCLUDE_DIR dlpack/dlpack.h VALIDATOR plica_has_recent_dlpack
  HINTS ${package} PATH_SUFFIXES include)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(dlpack REQUIRED_VARS dlpack_INCLUDE_DIR)

if(dlpack_FOUND AND NOT TARGET dlpack::dlpack)
  add_library(dlpack::dlpack INTERFACE IMPORTED GLOBAL)
  set_target_properties(dlpack::dlpack PROPERTIES INTERFACE_INCLUDE_DIRECTORIES ${dlpack_INCLUDE_DIR})
endif()
