cmake_minimum_required(VERSION 3.22)
project(argocd-k8s-auth VERSION 0.3.0 LANGUAGES CXX
        DESCRIPTION "Kubernetes credential plugin for Argo CD, kubectl and pipelines")

option(BUILD_TESTING "Build the unit tests" OFF)
option(K8S_AUTH_WERROR "Treat compiler warnings as errors" ON)
option(K8S_AUTH_STATIC "Link statically; cmake/build-static.sh supplies the archives" OFF)
option(K8S_AUTH_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(K8S_AUTH_FUZZ "Build the libFuzzer targets (needs clang)" OFF)
option(K8S_AUTH_COVERAGE "Record line coverage for gcov" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/Flags.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Layer.cmake)

# Each folder of src/ is a library, and may use only the layers that it names and theirs.
add_layer(util LIBRARIES fmt::fmt utfcpp PkgConfig::curl OpenSSL::Crypto)
add_layer(diag USES util LIBRARIES nlohmann_json::nlohmann_json)
add_layer(data USES diag LIBRARIES PkgConfig::yaml)
include(cmake/System.cmake) # the layer os, which uses diag
add_layer(log USES data os LIBRARIES spdlog::spdlog)
add_layer(crypto USES log)
add_layer(http USES crypto LIBRARIES OpenSSL::SSL)
add_layer(cache USES crypto)
add_layer(settings USES log LIBRARIES CLI11::CLI11)
add_layer(kube USES settings http)
add_layer(trust USES kube)
add_layer(providers/common USES cache trust)
add_layer(identity USES providers/common)
add_layer(oauth USES providers/common)

# A folder with a provider.cpp is a provider. Only login may include its headers.
file(GLOB providers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src src/providers/*/provider.cpp)
list(TRANSFORM providers REPLACE "/provider.cpp" "")
foreach(provider IN LISTS providers)
  add_layer(${provider} USES identity oauth)
endforeach()
target_link_libraries(k8s_auth_aws PUBLIC PkgConfig::pugixml)

add_layer(login USES identity HIDES ${providers})
add_layer(doctor USES login)
add_layer(generate USES doctor)
add_layer(cluster USES generate)
add_layer(cli USES cluster DEFINES K8S_AUTH_VERSION="${PROJECT_VERSION}")
add_custom_target(commit BYPRODUCTS commit.cpp VERBATIM
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DOUTPUT=${PROJECT_BINARY_DIR}/commit.cpp
          -P ${PROJECT_SOURCE_DIR}/cmake/Commit.cmake)
target_sources(k8s_auth_cli PRIVATE ${PROJECT_BINARY_DIR}/commit.cpp)
set_source_files_properties(${PROJECT_BINARY_DIR}/commit.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(argocd-k8s-auth src/main.cpp)
target_link_libraries(argocd-k8s-auth PRIVATE k8s_auth_cli)
target_sources(argocd-k8s-auth PRIVATE ${program_resources})
if(K8S_AUTH_STATIC)
  target_link_options(argocd-k8s-auth PRIVATE LINKER:-Map=argocd-k8s-auth.map)
  # The linker keeps a template's code where it first meets it. With a login's layers first, a login
  # loads none of the pages of doctor or cluster.
  foreach(layer util diag data os log crypto settings cache common identity azure login cli kube
                http oauth aws gcp oidc jwt vault argocd)
    target_sources(argocd-k8s-auth PRIVATE $<TARGET_OBJECTS:k8s_auth_${layer}>)
  endforeach()
  # The rest is compiled for size. These read and report on a whole fleet.
  foreach(layer util diag data os log doctor)
    target_compile_options(k8s_auth_${layer} PRIVATE -O2)
  endforeach()
  add_custom_command(TARGET argocd-k8s-auth POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:argocd-k8s-auth>
            argocd-k8s-auth-unstripped${CMAKE_EXECUTABLE_SUFFIX} # for profilers
    COMMAND ${CMAKE_STRIP} $<TARGET_FILE:argocd-k8s-auth>)
endif()

include(cmake/Tests.cmake)
include(cmake/Install.cmake)
if(CMAKE_UNITY_BUILD AND NOT APPLE)
  include(cmake/Precompile.cmake)
endif()
