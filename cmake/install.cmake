include(CMakePackageConfigHelpers)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/incerta)
install(TARGETS incerta EXPORT incerta-targets)
install(DIRECTORY include/incerta TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT incerta-targets NAMESPACE incerta:: DESTINATION ${package_directory})
if(INCERTA_WITH_MPI)
  install(TARGETS incerta_mpi EXPORT incerta-mpi-targets)
  install(EXPORT incerta-mpi-targets NAMESPACE incerta:: DESTINATION ${package_directory})
endif()

get_target_property(INCERTA_LIBRARY_TYPE incerta TYPE)
configure_package_config_file(cmake/incerta-config.cmake.in incerta-config.cmake
  INSTALL_DESTINATION ${package_directory})
write_basic_package_version_file(incerta-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/incerta-config.cmake ${PROJECT_BINARY_DIR}/incerta-config-version.cmake
  DESTINATION ${package_directory})

if(PROJECT_IS_TOP_LEVEL)
  install(FILES README.md TYPE DOC)
  install(DIRECTORY docs examples TYPE DOC)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_PACKAGE_CONTACT "The incerta project")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libhwy-dev)  # For linking the static library.
  include(CPack)
endif()
