# What `cmake --install` puts in place. The packages of a release hold the same.
include(GNUInstallDirs)

install(TARGETS argocd-k8s-auth)
if(NOT WIN32) # for `kubectl k8s-auth`
  file(CREATE_LINK argocd-k8s-auth ${PROJECT_BINARY_DIR}/kubectl-k8s_auth SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/kubectl-k8s_auth TYPE BIN)
endif()
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN *.sh EXCLUDE)

# Installs what the program prints for the given arguments as FILE, under the data folder.
function(install_printed file)
  set(output ${PROJECT_BINARY_DIR}/share/${file})
  cmake_path(GET file PARENT_PATH folder)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/${folder})
  add_custom_command(OUTPUT ${output} COMMAND argocd-k8s-auth ${ARGN} > ${output}
                     DEPENDS argocd-k8s-auth VERBATIM)
  target_sources(printed-files PRIVATE ${output})
  install(FILES ${output} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder})
endfunction()

if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  add_custom_target(printed-files ALL)
  install_printed(man/man1/argocd-k8s-auth.1 manual)
  install_printed(bash-completion/completions/argocd-k8s-auth completion bash)
  install_printed(zsh/site-functions/_argocd-k8s-auth completion zsh)
  install_printed(fish/vendor_completions.d/argocd-k8s-auth.fish completion fish)
endif()
