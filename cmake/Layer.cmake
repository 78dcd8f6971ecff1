# add_layer(FOLDER [USES folder...] [HIDES folder...] [LIBRARIES target...] [DEFINES definition...]
#           [LEAVES_OUT regex])
# Makes a library from every source file below src/FOLDER, and names it after the folder's last
# part: k8s_auth_aws. It builds only if CheckLayers.cmake passes its sources and headers. It may
# include what it USES and what it HIDES, and the layers that use it may include only the former.
function(add_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "LEAVES_OUT" "USES;HIDES;LIBRARIES;DEFINES")
  set(root ${PROJECT_SOURCE_DIR})
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${root}/src/${folder}/*.cpp ${root}/src/${folder}/*.h
       ${root}/include/k8s_auth/${folder}/*.h)

  list(TRANSFORM layer_USES REPLACE "^(providers/)?(.+)$" "k8s_auth_\\2")
  set(visible ${folder})
  foreach(used IN LISTS layer_USES)
    get_target_property(theirs ${used} VISIBLE_LAYERS)
    list(APPEND visible ${theirs})
  endforeach()
  list(REMOVE_DUPLICATES visible)
  set(allowed ${visible} ${layer_HIDES})
  list(TRANSFORM layer_HIDES REPLACE "^(providers/)?(.+)$" "k8s_auth_\\2")

  cmake_path(GET folder FILENAME name)
  set(check ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/CheckLayers.cmake)
  add_custom_command(OUTPUT ${name}.checked DEPENDS ${files} ${check} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DLAYER=${folder} "-DVISIBLE=${allowed}" "-DFILES=${files}" -P ${check}
    COMMAND ${CMAKE_COMMAND} -E touch ${name}.checked
    COMMENT "Checking the includes of ${folder}")

  if(layer_LEAVES_OUT) # checked, but not compiled
    list(FILTER files EXCLUDE REGEX "/src/${folder}/(${layer_LEAVES_OUT})")
  endif()
  set(target k8s_auth_${name})
  add_library(${target} STATIC ${files} ${name}.checked)
  set_target_properties(${target} PROPERTIES VISIBLE_LAYERS "${visible}")
  target_compile_definitions(${target} PRIVATE ${layer_DEFINES})
  target_include_directories(${target} PUBLIC ${root}/include ${root}/src)
  target_link_libraries(${target} PUBLIC ${layer_USES} ${layer_HIDES} ${layer_LIBRARIES})
endfunction()
