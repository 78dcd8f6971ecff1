# What `cmake --install` puts in place.
include(GNUInstallDirs)

install(TARGETS argocd-k8s-auth)
install(FILES README.md LICENSE TYPE DOC)
