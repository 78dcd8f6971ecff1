# The libraries that we use. They are imported targets, so their headers count as the system's.
if(K8S_AUTH_STATIC)
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(OpenSSL 3.0 REQUIRED)
pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl>=7.81)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(pugixml REQUIRED IMPORTED_TARGET pugixml)

if(K8S_AUTH_STATIC)
  # An archive does not name what it needs, and distributions ship no archive of spdlog.
  target_link_libraries(PkgConfig::curl INTERFACE OpenSSL::SSL)
  add_library(k8s_auth_spdlog ALIAS spdlog::spdlog_header_only)
else()
  add_library(k8s_auth_spdlog ALIAS spdlog::spdlog)
endif()
