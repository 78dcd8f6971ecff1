# Run by add_layer with the FILES of a LAYER, and the layers that are VISIBLE to it. It fails if
# - a file includes a header of a layer that is not visible, or one that lies in src/ beside
#   the sources of another layer,
# - a system header is included anywhere but in the source files of os, or
# - a file other than src/os/linux.cpp and macos.cpp uses something that only one system has.
cmake_minimum_required(VERSION 3.22)

# The standard library's headers have no suffix.
set(library_header "^([a-z_]+|(CLI|curl|fmt|nlohmann|openssl|spdlog)/.+|pugixml\\.hpp|(utf8|yaml)\\.h)$")
string(CONCAT posix_header
  "^(arpa/inet|dirent|fcntl|netdb|netinet/in|poll|pwd|spawn|termios|unistd|"
  "sys/(file|ioctl|random|resource|socket|stat|types|utsname|wait))\\.h$")
# These come with headers that other systems have too.
string(CONCAT linux_name
  "O_PATH|O_TMPFILE|CLOCK_BOOTTIME|SOCK_CLOEXEC|SOCK_NONBLOCK|st_mtim[^e]|accept4|renameat2|"
  "statx\\(|syscall\\(|\"/proc/")

foreach(file IN LISTS FILES)
  string(REGEX MATCH "/src/os/(linux|macos)\\.cpp$" is_for_one_system ${file})
  file(READ ${file} text)
  if(NOT file MATCHES "/src/os/linux\\.cpp$" AND text MATCHES "${linux_name}")
    message(SEND_ERROR "${file}: ${CMAKE_MATCH_0} belongs in src/os/linux.cpp")
  endif()

  string(REGEX MATCHALL "# *include *[<\"][^>\"]+" includes "${text}")
  list(TRANSFORM includes REPLACE "# *include *." "")
  foreach(header IN LISTS includes)
    if(header MATCHES "^k8s_auth/((providers/)?[a-z0-9_]+)/[a-z0-9_/]+\\.h$")
      if(NOT CMAKE_MATCH_1 IN_LIST VISIBLE)
        message(SEND_ERROR "${file}: ${LAYER} does not use the layer of ${header}")
      endif()
    elseif(header MATCHES "^${LAYER}/[a-z0-9_/]+\\.h$")
      if(file MATCHES "/include/k8s_auth/")
        message(SEND_ERROR "${file}: other layers read this file, and may not see ${header}")
      endif()
    elseif(header MATCHES "${posix_header}")
      if(NOT LAYER STREQUAL "os" OR NOT file MATCHES "\\.cpp$")
        message(SEND_ERROR "${file}: ${header} belongs in a source file of src/os")
      endif()
    elseif(is_for_one_system STREQUAL "" AND NOT header MATCHES "${library_header}")
      message(SEND_ERROR "${file}: ${header} is not known to cmake/CheckLayers.cmake. "
                         "If only one system has it, it belongs in src/os/linux.cpp or macos.cpp")
    endif()
  endforeach()
endforeach()
