# SLEEF before 3.6 installs no CMake package of its own.
find_path(sleef_INCLUDE_DIR sleef.h)
find_library(sleef_LIBRARY sleef)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(sleef
  REQUIRED_VARS sleef_LIBRARY sleef_INCLUDE_DIR)

if(sleef_FOUND AND NOT TARGET sleef::sleef)
  add_library(sleef::sleef UNKNOWN IMPORTED)
  set_target_properties(sleef::sleef PROPERTIES
    IMPORTED_LOCATION ${sleef_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${sleef_INCLUDE_DIR})
endif()
