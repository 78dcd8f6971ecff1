# Most of a small library's compile time goes to the same few headers. The builds from scratch read
# them once. clang-tidy does not, so it notices a missing include.
file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
add_library(precompiled OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/precompiled.cpp)
target_link_libraries(precompiled PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
target_precompile_headers(precompiled PRIVATE <algorithm> <chrono> <fmt/core.h>
                          <functional> <nlohmann/json.hpp> <set> <variant>)

# A target with options of its own cannot share them.
get_directory_property(targets BUILDSYSTEM_TARGETS)
list(FILTER targets INCLUDE REGEX "^(k8s_auth_|fuzz-)")
foreach(target IN LISTS targets)
  get_target_property(options ${target} COMPILE_OPTIONS)
  get_target_property(usual_options precompiled COMPILE_OPTIONS)
  if(options STREQUAL usual_options)
    target_precompile_headers(${target} REUSE_FROM precompiled)
  endif()
endforeach()
