# Compiler and linker flags for every target.
include(CheckLinkerFlag)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_OPTIMIZE_DEPENDENCIES ON) # a layer is compiled without waiting for those below it
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0) # a unity build has one file per folder
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 sees overlaps inside an optimised std::string that are not there (GCC bug 105329).
  if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    add_compile_options(-Wno-restrict)
  endif()
else()
  # Clang's -Wconversion takes in sign changes; GCC's does not. Both get the same rule.
  add_compile_options(-Wno-sign-conversion)
  # A compiler cache can reuse a precompiled header only if it holds no dates.
  add_compile_options("SHELL:-Xclang -fno-pch-timestamp")
endif()
if(K8S_AUTH_WERROR)
  add_compile_options(-Werror)
endif()

if(CMAKE_BUILD_TYPE MATCHES "Rel")
  add_compile_options(-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fstack-protector-strong)
  if(APPLE) # where every program is a PIE
    add_compile_options(-U_LIBCPP_HARDENING_MODE
                        -D_LIBCPP_HARDENING_MODE=_LIBCPP_HARDENING_MODE_FAST)
    add_link_options(LINKER:-dead_strip)
  elseif(WIN32)
    add_compile_definitions(_GLIBCXX_ASSERTIONS)
    add_link_options(-fstack-protector-strong
                     LINKER:--dynamicbase,--high-entropy-va,--nxcompat,--no-insert-timestamp)
  else()
    add_compile_definitions(_GLIBCXX_ASSERTIONS)
    add_compile_options(-fstack-clash-protection -fPIE -ffunction-sections -fdata-sections)
    add_link_options(LINKER:-z,relro,-z,now,-z,noexecstack,--gc-sections)
  endif()
endif()

if(K8S_AUTH_STATIC)
  add_compile_definitions(K8S_AUTH_STATIC)
  add_compile_options(-Os) # a cache hit spends more on loading its code than on running it
  add_compile_options(-ffile-prefix-map=${PROJECT_SOURCE_DIR}=.)
endif()

if(WIN32)
  # libcurl's and spdlog's headers bring in windows.h. These keep most of its macros out.
  add_compile_definitions(_WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN NOGDI CURL_STATICLIB)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wa,-mbig-obj>) # a layer has many sections
  add_link_options(-static LINKER:--stack,8388608) # as on Linux, for files at the nesting limit
elseif(K8S_AUTH_STATIC)
  add_link_options(-static-pie -B${K8S_AUTH_SYSROOT}/libc)
  set(CMAKE_SKIP_RPATH ON) # a static PIE that has one crashes as it starts
  # A PIE relocates itself at every start. A packed table is a fraction of the pages to read,
  # but glibc before 2.36 would skip it and crash.
  include(CheckCXXSourceCompiles)
  check_cxx_source_compiles("#include <features.h>
                             static_assert(__GLIBC_PREREQ(2, 36));
                             int main() {}" LIBC_UNPACKS_RELOCATIONS)
  check_linker_flag(CXX LINKER:--fatal-warnings,-z,pack-relative-relocs LINKER_PACKS_RELOCATIONS)
  if(LIBC_UNPACKS_RELOCATIONS AND LINKER_PACKS_RELOCATIONS)
    add_link_options(LINKER:-z,pack-relative-relocs)
  endif()
elseif(CMAKE_BUILD_TYPE MATCHES "Rel" AND NOT APPLE)
  add_link_options(-pie LINKER:--as-needed)
endif()

if(K8S_AUTH_SANITIZE)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -g1 -O1
                      -fno-omit-frame-pointer)
  # Older runtimes crash when a recent kernel places a PIE in the range that they reserve.
  add_link_options(-fsanitize=address,undefined -no-pie)
  # The commonest checks trap, and ASan shows the place. Their messages would be most of the data
  # that the leak check scans at each exit.
  add_compile_options("$<$<CXX_COMPILER_ID:Clang>:-fsanitize-trap=null,alignment,pointer-overflow>")
endif()

if(K8S_AUTH_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize-coverage=pc-table)
  add_link_options(-fsanitize=fuzzer-no-link)
endif()

if(K8S_AUTH_COVERAGE)
  add_compile_options(--coverage -fprofile-update=atomic)
  add_link_options(--coverage)
endif()
