# `cmake --install`: the command, the shared library with its headers, files for pkg-config and CMake, the man page,
# completion for bash, the manual and the examples. `cpack` makes a Debian package of the same.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

add_library(sdla_shared SHARED $<TARGET_OBJECTS:sdla_library>)
set_target_properties(sdla_shared PROPERTIES OUTPUT_NAME sdla EXPORT_NAME sdla LINKER_LANGUAGE C
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_link_libraries(sdla_shared PRIVATE $<TARGET_PROPERTY:sdla_library,LINK_LIBRARIES>)
set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
target_link_options(sdla_shared PRIVATE LINKER:--version-script=${exports})
set_target_properties(sdla_shared PROPERTIES LINK_DEPENDS ${exports})
target_include_directories(sdla_shared INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# A build of the command alone can then be installed.
add_dependencies(sdla sdla_shared)

set(client_flags "")
if(SDLA_SANITIZE)
  set(client_flags -fsanitize=address,undefined)
  target_link_options(sdla_shared INTERFACE ${client_flags})
endif()
file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/sdla.pc.in sdla.pc @ONLY)
write_basic_package_version_file(sdla-config-version.cmake COMPATIBILITY SameMajorVersion)

install(TARGETS sdla)
install(TARGETS sdla_shared EXPORT sdla)
install(EXPORT sdla NAMESPACE sdla:: FILE sdla-config.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/sdla)
install(FILES ${PROJECT_BINARY_DIR}/sdla-config-version.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/sdla)
install(FILES ${PROJECT_BINARY_DIR}/sdla.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(DIRECTORY include/sdla TYPE INCLUDE)
install(DIRECTORY examples DESTINATION ${CMAKE_INSTALL_DATADIR}/sdla)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

add_executable(describe cmake/describe.c)
target_include_directories(describe PRIVATE src)
target_link_libraries(describe PRIVATE sdla_library)
add_custom_command(TARGET describe POST_BUILD COMMAND describe manual sdla.1 COMMAND describe completion sdla.bash)
add_dependencies(sdla describe)
install(FILES ${PROJECT_BINARY_DIR}/sdla.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/sdla.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME sdla)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "the sdla project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "compiler and simulator for dataflow AI accelerators")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# These are loaded when needed, so the linker does not show them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcurl4, ca-certificates, libedit2, libsqlite3-0")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, mpich")
include(CPack)

# What a Python wheel holds. The package reads its declarations from the headers.
if(SKBUILD_SCRIPTS_DIR)
  set(in_wheel COMPONENT python EXCLUDE_FROM_ALL)
  install(TARGETS sdla DESTINATION ${SKBUILD_SCRIPTS_DIR} ${in_wheel})
  install(FILES $<TARGET_FILE:sdla_shared> DESTINATION sdla RENAME libsdla.so ${in_wheel})
  install(DIRECTORY include DESTINATION sdla ${in_wheel})
endif()

# Built here too, so that warnings and static analysis cover it.
if(SDLA_TESTS)
  add_executable(block_sparse examples/control/block_sparse.c)
  target_link_libraries(block_sparse PRIVATE sdla_library)
endif()
