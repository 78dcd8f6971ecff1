# Run by add_layer with the FILES of a LAYER, and the layers that are VISIBLE to it. It fails if
# - a file includes a header of a layer that is not visible, or one that lies in src/ beside
#   the sources of another layer,
# - a system header or <filesystem> is included outside os,
# - a file outside os assumes POSIX, or asks which system it is built for, or
# - a file of os uses something that not all of its systems have.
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

# What the standard headers let through, each with what to use instead. A line that only looks like
# one of these, such as a test of a URL's path, ends in `// any system: ` and the reason.
set(posix_assumptions
  "[^_a-z](errno|strerror)[^_a-z]" "Outcome, in os/handle.h"
  "_FILENO|fileno\\(|fdopen\\(" "Stream, in os/console.h"
  "split\\([^\n]*([Pp]ath|PATH|[Ll]ist|[Dd]ir|[Ff]older)[^\n]*, ':'\\)" "split_path_list"
  "(starts_with\\(|(front\\(\\)|\\[0\\]) [!=]= )['\"]/['\"]" "is_absolute"
  "\"(HOME|TMPDIR)[\"=]" "kHomeVariable or kTemporaryVariable"
  "\"sh\"|\"/bin/sh|[^_a-z]popen\\(|std::system\\(" "shell_arguments"
  "\"/(bin|dev|etc|home|opt|run|sys|tmp|usr|var)[\"/]" "a function of os/paths.h"
  "[({,=&|?] ?0[0-7][0-7][0-7]U?[,;)} ]|perms::" "FileKind or is_program_file, in os/files.h"
  "# *(if|elif)[^\n]*(_WIN|__linux|__APPLE|__MINGW|__unix)|<filesystem>" "a function of os/"
  "(timegm|time_r|strptime|setenv)\\(" "a function of os/system.h or util/time.h")

function(refuse_posix_assumptions file text)
  string(REGEX REPLACE "\n[^\n]*// any system: " "\n// " code "\n${text}")
  string(REGEX REPLACE "[ \n]// [^\n]*" "" code "${code}")
  string(REPLACE "/var/run/secrets/" "" code "${code}") # a pod has these on every system
  while(posix_assumptions)
    list(POP_FRONT posix_assumptions pattern remedy)
    if(code MATCHES "${pattern}")
      message(SEND_ERROR "${file}: `${CMAKE_MATCH_0}` assumes POSIX. Use ${remedy}")
    endif()
  endwhile()
endfunction()

foreach(file IN LISTS FILES)
  string(REGEX MATCH "/src/os/posix/(linux|macos)\\.cpp$|/src/os/windows/" is_for_one_system ${file})
  file(READ ${file} text)
  if(NOT file MATCHES "/src/os/posix/linux\\.cpp$" AND text MATCHES "${linux_name}")
    message(SEND_ERROR "${file}: ${CMAKE_MATCH_0} belongs in src/os/posix/linux.cpp")
  endif()
  if(NOT LAYER STREQUAL "os")
    refuse_posix_assumptions(${file} "${text}")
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
      if(NOT file MATCHES "/src/os/posix/")
        message(SEND_ERROR "${file}: ${header} belongs in src/os/posix")
      endif()
    elseif(header STREQUAL "native.h" AND file MATCHES "/src/os/primitives\\.h$")
    elseif(is_for_one_system STREQUAL "" AND NOT header MATCHES "${library_header}")
      message(SEND_ERROR "${file}: ${header} is not known to cmake/CheckLayers.cmake. "
                         "If only one system has it, it belongs in that system's source in src/os")
    endif()
  endforeach()
endforeach()
