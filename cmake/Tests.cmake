# The unit tests and the fuzz targets. tests/run.sh runs them, and the integration tests too.
set(system posix)
if(WIN32)
  set(system windows)
endif()
file(GLOB unit_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/unit/*.cpp
     ${PROJECT_SOURCE_DIR}/tests/unit/${system}/*.cpp)
if(BUILD_TESTING AND unit_sources)
  find_package(GTest CONFIG REQUIRED)
  enable_testing()
  add_executable(unit-tests ${unit_sources})
  target_link_libraries(unit-tests PRIVATE k8s_auth_cli GTest::gmock_main)
  # Optimising the tests' own code would take far longer than running it.
  target_compile_options(unit-tests PRIVATE -O0 -U_FORTIFY_SOURCE)
  file(GLOB for_windows ${PROJECT_SOURCE_DIR}/tests/unit/windows/*.cpp) # clang-tidy reads them apart
  set_source_files_properties(${for_windows} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_include_directories(unit-tests PRIVATE tests/unit)
  add_executable(test-helper tests/support/helper.cpp)
  target_link_libraries(test-helper PRIVATE k8s_auth_os k8s_auth_data)
  add_dependencies(unit-tests test-helper)
  add_test(NAME unit-tests COMMAND unit-tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endif()

# tests/fuzz/NAME.cpp becomes the program fuzz-NAME.
if(K8S_AUTH_FUZZ)
  add_custom_target(fuzzers)
  file(GLOB fuzz_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/fuzz/*.cpp)
  foreach(source IN LISTS fuzz_sources)
    cmake_path(GET source STEM name)
    add_executable(fuzz-${name} ${source})
    set_target_properties(fuzz-${name} PROPERTIES UNITY_BUILD OFF)
    target_link_libraries(fuzz-${name} PRIVATE k8s_auth_cli)
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers fuzz-${name})
  endforeach()
endif()

# The benchmark builds this by itself. Here it gets a command for clang-tidy to read.
if(BUILD_TESTING)
  add_executable(benchmark-launcher EXCLUDE_FROM_ALL tests/benchmark/launcher.cpp)
  set_target_properties(benchmark-launcher PROPERTIES UNITY_BUILD OFF)
endif()
