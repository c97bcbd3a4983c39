include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/plica)
install(TARGETS plica EXPORT plica)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/plica TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)
install(EXPORT plica NAMESPACE plica:: FILE plicaConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(plicaConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/plicaConfigVersion.cmake DESTINATION ${package_folder})

if(PLICA_BUILD_CLI)
  # The installed command finds the library wherever the prefix is moved.
  file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(plica_cli PROPERTIES
    INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/${to_library})
  install(TARGETS plica_cli)
endif()
