# Debian has libdivide's own CMake package only for x86-64.
find_path(libdivide_INCLUDE_DIR libdivide.h)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(libdivide REQUIRED_VARS libdivide_INCLUDE_DIR)

if(libdivide_FOUND AND NOT TARGET libdivide::libdivide)
  add_library(libdivide::libdivide INTERFACE IMPORTED)
  set_target_properties(libdivide::libdivide PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES ${libdivide_INCLUDE_DIR})
endif()
