# What `cmake --install` puts in place. deploy/build-package makes the Debian package of the same.
include(GNUInstallDirs)
set(data ${CMAKE_INSTALL_DATADIR})

install(TARGETS tbhub)

# The program writes its own manual page, so the two cannot disagree.
install(CODE "execute_process(COMMAND \"$<TARGET_FILE:tbhub>\" __manual
  OUTPUT_FILE \"${PROJECT_BINARY_DIR}/tbhub.1\" COMMAND_ERROR_IS_FATAL ANY)")
install(FILES ${PROJECT_BINARY_DIR}/tbhub.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR})

install(FILES deploy/completion/tbhub.bash DESTINATION ${data}/bash-completion/completions RENAME tbhub)
install(FILES deploy/completion/tbhub.zsh DESTINATION ${data}/zsh/site-functions RENAME _tbhub)
install(FILES deploy/completion/tbhub.fish DESTINATION ${data}/fish/vendor_completions.d)

install(DIRECTORY config deploy/monitoring DESTINATION ${data}/tbhub)

# So that a Docker agent can build the boards' image without a checkout.
install(PROGRAMS deploy/build-image DESTINATION ${data}/tbhub/deploy)
install(FILES deploy/common.sh deploy/requirements.txt DESTINATION ${data}/tbhub/deploy)
install(DIRECTORY deploy/image DESTINATION ${data}/tbhub/deploy)
