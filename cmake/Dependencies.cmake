# The libraries that we use. They are imported targets, so their headers count as the system's.
if(CMAKE_HOST_APPLE)
  # Homebrew keeps its libcurl out of the usual folders, and we must use the OpenSSL that it uses.
  execute_process(COMMAND brew deps --direct curl OUTPUT_VARIABLE curl_needs)
  string(REGEX MATCH "openssl@[0-9.]+" openssl_formula "${curl_needs}")
  foreach(formula curl ${openssl_formula})
    execute_process(COMMAND brew --prefix ${formula}
                    OUTPUT_VARIABLE prefix OUTPUT_STRIP_TRAILING_WHITESPACE)
    list(APPEND CMAKE_PREFIX_PATH ${prefix})
  endforeach()
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(fmt REQUIRED)
if(fmt_VERSION VERSION_GREATER_EQUAL 12.2) # or its core.h has no fmt::format
  target_compile_definitions(fmt::fmt INTERFACE FMT_DEPRECATED_HEAVY_CORE)
endif()
find_package(OpenSSL 3.0 REQUIRED)
pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl>=7.81)
if(APPLE AND curl_LIBDIR MATCHES "(^|\\.sdk)/usr/lib")
  # libcurl hands us its TLS context, and Apple's is not OpenSSL's.
  message(FATAL_ERROR "Apple's libcurl is not built on OpenSSL. "
                      "Run `brew install curl`, delete the build folder, and start again.")
endif()
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(pugixml REQUIRED IMPORTED_TARGET pugixml)

# Its CMake package names its target differently from one version to the next.
find_path(utfcpp_INCLUDE_DIR utf8.h PATH_SUFFIXES utf8cpp REQUIRED)
add_library(utfcpp INTERFACE IMPORTED)
target_include_directories(utfcpp INTERFACE ${utfcpp_INCLUDE_DIR})

if(K8S_AUTH_STATIC)
  # An archive does not name the libraries that it needs.
  pkg_check_modules(crypto REQUIRED libcrypto)
  target_link_libraries(OpenSSL::Crypto INTERFACE ${crypto_STATIC_LIBRARIES})
  target_link_directories(OpenSSL::Crypto INTERFACE ${crypto_STATIC_LIBRARY_DIRS})
  find_library(curl_ARCHIVE libcurl.a REQUIRED)
  set_target_properties(PkgConfig::curl PROPERTIES
    INTERFACE_LINK_LIBRARIES "${curl_ARCHIVE};OpenSSL::SSL" INTERFACE_LINK_OPTIONS "")

  # Distributions ship no archive of spdlog, so it is used as headers alone.
  find_path(spdlog_INCLUDE_DIR spdlog/spdlog.h REQUIRED)
  add_library(spdlog::spdlog INTERFACE IMPORTED)
  target_include_directories(spdlog::spdlog INTERFACE ${spdlog_INCLUDE_DIR})
  target_compile_definitions(spdlog::spdlog INTERFACE SPDLOG_FMT_EXTERNAL)
else()
  find_package(spdlog REQUIRED)
endif()
