# add_layer(NAME [USES layer...] [HIDES layer...] [LIBRARIES target...] [DEFINES definition...])
# Makes the library k8s_auth_NAME from every source file in src/NAME. It builds only if
# CheckLayers.cmake passes its sources and headers. It may include what it USES and what it HIDES,
# and the layers that use it may include only the former.
function(add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;HIDES;LIBRARIES;DEFINES")
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp
       ${PROJECT_SOURCE_DIR}/src/${name}/*.h ${PROJECT_SOURCE_DIR}/include/k8s_auth/${name}/*.h)

  list(TRANSFORM layer_USES PREPEND k8s_auth_)
  set(visible ${name})
  foreach(used IN LISTS layer_USES)
    get_target_property(theirs ${used} VISIBLE_LAYERS)
    list(APPEND visible ${theirs})
  endforeach()
  list(REMOVE_DUPLICATES visible)
  set(allowed ${visible} ${layer_HIDES})
  list(TRANSFORM layer_HIDES PREPEND k8s_auth_)

  set(check ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/CheckLayers.cmake)
  add_custom_command(OUTPUT ${name}.checked DEPENDS ${files} ${check} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DLAYER=${name} "-DVISIBLE=${allowed}" "-DFILES=${files}" -P ${check}
    COMMAND ${CMAKE_COMMAND} -E touch ${name}.checked
    COMMENT "Checking the includes of ${name}")

  set(target k8s_auth_${name})
  add_library(${target} STATIC ${files} ${name}.checked)
  set_target_properties(${target} PROPERTIES VISIBLE_LAYERS "${visible}")
  target_compile_definitions(${target} PRIVATE ${layer_DEFINES})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${target} PUBLIC ${layer_USES} ${layer_HIDES} ${layer_LIBRARIES})
endfunction()
