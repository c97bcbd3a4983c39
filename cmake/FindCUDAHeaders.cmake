# cuda.h and nvrtc.h, from a toolkit or from NVIDIA's Python packages. Nothing is linked.
if(Python_EXECUTABLE)
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import nvidia; print(*nvidia.__path__, sep=';')"
                  OUTPUT_VARIABLE packages OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()

function(plica_has_cuda_headers result folder)
  file(STRINGS ${folder}/cuda.h version REGEX "^#define CUDA_VERSION [0-9]+")
  string(REGEX MATCH "[0-9]+" version "${version}")
  if(NOT EXISTS ${folder}/nvrtc.h OR NOT version GREATER_EQUAL 12050)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

find_path(CUDAHeaders_INCLUDE_DIR cuda.h VALIDATOR plica_has_cuda_headers
  HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH ${packages}
  PATHS /usr/local/cuda
  PATH_SUFFIXES include cu13/include)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(CUDAHeaders REQUIRED_VARS CUDAHeaders_INCLUDE_DIR)

if(CUDAHeaders_FOUND AND NOT TARGET CUDAHeaders::CUDAHeaders)
  add_library(CUDAHeaders::CUDAHeaders INTERFACE IMPORTED GLOBAL)
  set_target_properties(CUDAHeaders::CUDAHeaders PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES ${CUDAHeaders_INCLUDE_DIR})
endif()
