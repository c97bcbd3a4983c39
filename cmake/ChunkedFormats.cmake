# The target plica_formats, if all the libraries for Zarr, HDF5 and TIFF are installed.
find_package(HDF5 1.10.7 QUIET COMPONENTS C HL)
find_package(TIFF 4.5 QUIET)
set(missing "")
foreach(package HDF5 TIFF)
  if(NOT ${package}_FOUND)
    list(APPEND missing ${package})
  endif()
endforeach()
# These install no CMake package everywhere.
foreach(name blosc libdeflate zstd)
  string(REGEX REPLACE "^lib" "" stem ${name})
  find_path(${name}_INCLUDE_DIR ${name}.h)
  find_library(${name}_LIBRARY ${stem})
  if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
    list(APPEND missing ${name})
  endif()
endforeach()

if(missing)
  list(JOIN missing ", " missing)
  message(WARNING "plica: building without Zarr, HDF5 and TIFF, for lack of ${missing}")
  return()
endif()
add_library(plica_formats INTERFACE IMPORTED)
target_include_directories(plica_formats INTERFACE ${HDF5_INCLUDE_DIRS} ${blosc_INCLUDE_DIR}
  ${libdeflate_INCLUDE_DIR} ${zstd_INCLUDE_DIR})
target_link_libraries(plica_formats INTERFACE hdf5::hdf5_hl hdf5::hdf5 TIFF::TIFF ${blosc_LIBRARY}
  ${libdeflate_LIBRARY} ${zstd_LIBRARY})
