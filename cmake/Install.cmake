# What `cmake --install` puts where. The component "runtime" is the program, and "development" the
# C++ client.
include(CMakePackageConfigHelpers)

set(completions ${PROJECT_SOURCE_DIR}/clients/cli/completions)
set(man_page ${PROJECT_BINARY_DIR}/rollcall.1)
add_custom_command(
  OUTPUT ${man_page}.gz
  COMMAND rollcall __man > ${man_page}
  COMMAND gzip -9nf ${man_page}
  DEPENDS rollcall)
add_custom_target(rollcall_man ALL DEPENDS ${man_page}.gz rollcall_launcher)
file(CREATE_LINK rollcall ${PROJECT_BINARY_DIR}/kubectl-rollcall SYMBOLIC)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME runtime)
set(share ${CMAKE_INSTALL_DATADIR})
install(TARGETS rollcall)
install(FILES ${PROJECT_BINARY_DIR}/kubectl-rollcall TYPE BIN)
install(PROGRAMS ${completions}/kubectl_complete-rollcall TYPE BIN)
install(FILES ${completions}/rollcall.bash DESTINATION ${share}/bash-completion/completions RENAME rollcall)
install(FILES ${completions}/rollcall.fish DESTINATION ${share}/fish/vendor_completions.d)
install(FILES ${completions}/_rollcall DESTINATION ${share}/zsh/vendor-completions)
install(FILES ${man_page}.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES LICENSE DESTINATION ${share}/doc/rollcall RENAME copyright)
foreach(package IN LISTS ROLLCALL_COMPILED_IN)
  file(REAL_PATH ${CMAKE_SYSROOT}/usr/share/doc/${package}/copyright licence)
  install(FILES ${licence} DESTINATION ${share}/doc/rollcall/licences RENAME ${package} OPTIONAL)
endforeach()
install(FILES README.md DESTINATION ${share}/doc/rollcall)
install(DIRECTORY docs deploy DESTINATION ${share}/doc/rollcall USE_SOURCE_PERMISSIONS)
install(FILES deploy/systemd/rollcall.service deploy/systemd/rollcall-collect@.service
        DESTINATION lib/systemd/system)
install(FILES deploy/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME rollcall.conf)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME development)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/Rollcall)
install(FILES include/rollcall/client.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/rollcall)
install(DIRECTORY ${ROLLCALL_GENERATED}/rollcall proto/rollcall TYPE INCLUDE
        FILES_MATCHING PATTERN "*.h" PATTERN "*.proto")
install(EXPORT Rollcall NAMESPACE rollcall:: FILE RollcallTargets.cmake DESTINATION ${package})
write_basic_package_version_file(RollcallConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/RollcallConfig.cmake ${PROJECT_BINARY_DIR}/RollcallConfigVersion.cmake
        DESTINATION ${package})
install(FILES LICENSE DESTINATION ${share}/doc/librollcall-dev RENAME copyright)
