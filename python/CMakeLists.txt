find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/plica)
if(NOT SKBUILD)
  # The build folder gets a whole package, which the tests import.
  file(MAKE_DIRECTORY ${package})
  file(GLOB scripts CONFIGURE_DEPENDS plica/*.py plica/py.typed)
  foreach(file ${scripts} ${PROJECT_BINARY_DIR}/plica)
    cmake_path(GET file FILENAME name)
    file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
  endforeach()
endif()

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS NOMINSIZE NB_DOMAIN plica ${sources})
plica_set_warnings(_core)
target_compile_options(_core PRIVATE $<$<CONFIG:Sanitize>:-O0>)
plica_precompile(_core src/arguments.h)
plica_unite(_core)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
target_link_libraries(_core PRIVATE plica::plica dlpack::dlpack fmt::fmt)

# Making the stubs imports the module, which a sanitized one does not allow.
if(NOT CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  nanobind_add_stub(plica_stubs MODULE plica._core OUTPUT ${package}/_core.pyi
                    PYTHON_PATH ${CMAKE_CURRENT_BINARY_DIR}
                    PATTERN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/stub_patterns.txt INCLUDE_PRIVATE
                    DEPENDS _core)
endif()

if(SKBUILD)
  set_target_properties(_core plica_cli PROPERTIES
    INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)
  # With RUNPATH, the loader would skip the interpreter's own folders. In a conda environment it would
  # then take the system's older C++ library, on which libraries imported later fail.
  target_link_options(_core PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--disable-new-dtags>)
  install(TARGETS _core plica plica_cli DESTINATION plica)
  install(FILES ${package}/_core.pyi DESTINATION plica)
  # Libraries that are bundled into the wheel afterwards bring their licences.
  foreach(notice ${PLICA_BUNDLED_NOTICES})
    cmake_path(GET notice PARENT_PATH folder)
    cmake_path(GET folder FILENAME name)
    install(FILES ${notice} DESTINATION ${SKBUILD_METADATA_DIR}/licenses/${name})
  endforeach()
  file(GLOB notice ${nanobind_ROOT}/../../nanobind-*.dist-info/licenses/LICENSE)
  install(FILES ${notice} DESTINATION ${SKBUILD_METADATA_DIR}/licenses/nanobind)
endif()
