# The layer os: its shared sources, and those of the system that we build for.
if(WIN32)
  add_layer(os USES diag LEAVES_OUT "posix/" DEFINES CERT_CHAIN_PARA_HAS_EXTRA_FIELDS
            LIBRARIES Threads::Threads bcrypt crypt32 ntdll ws2_32)
  target_include_directories(k8s_auth_os PRIVATE src/os/windows)
  enable_language(RC)
  configure_file(src/os/windows/program.rc.in program.rc @ONLY)
  set(program_resources ${PROJECT_BINARY_DIR}/program.rc)
  set_source_files_properties(${program_resources} PROPERTIES
    OBJECT_DEPENDS ${PROJECT_SOURCE_DIR}/src/os/windows/program.manifest)
  return()
endif()

if(APPLE)
  # The definition lets select watch a descriptor whose number is past FD_SETSIZE.
  add_layer(os USES diag LEAVES_OUT "windows/|posix/linux" LIBRARIES Threads::Threads
            DEFINES _DARWIN_UNLIMITED_SELECT)
else()
  add_layer(os USES diag LEAVES_OUT "windows/|posix/macos" LIBRARIES Threads::Threads)
  if(K8S_AUTH_STATIC AND K8S_AUTH_TRIPLET MATCHES "^x86_64")
    target_link_options(k8s_auth_os INTERFACE LINKER:--entry=populate_and_start) # in linux.cpp
  endif()
endif()
target_include_directories(k8s_auth_os PRIVATE src/os/posix)
