# tbhub_library(FOLDER [USES folder...] [LINKS target...])
#
# Makes the folder a library named after its path (master/api is master_api). A folder may include
# only what it uses, directly or not, and can use only folders declared before it, so a dependency
# in the wrong direction stops the build.
function(tbhub_library folder)
  cmake_parse_arguments(ARG "" "" "USES;LINKS" ${ARGN})
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  string(REPLACE "/" "_" name ${path})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.hpp)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE ${ARG_LINKS})

  set(reach ${path})
  foreach(used IN LISTS ARG_USES)
    string(REPLACE "/" "_" used_name ${used})
    get_target_property(used_reach ${used_name} TBHUB_REACH)
    list(APPEND reach ${used_reach})
    target_link_libraries(${name} PUBLIC ${used_name})
  endforeach()
  list(REMOVE_DUPLICATES reach)
  set_target_properties(${name} PROPERTIES TBHUB_REACH "${reach}")

  foreach(source IN LISTS sources)
    file(STRINGS ${source} includes REGEX "^#include \"")
    foreach(line IN LISTS includes)
      string(REGEX REPLACE "^#include \"(.*)/[^/]*\".*" "\\1" included ${line})
      if(NOT included IN_LIST reach)
        message(FATAL_ERROR "${source} includes ${included}, which ${path} does not use")
      endif()
    endforeach()
  endforeach()
endfunction()

# tbhub_embed(TARGET FUNCTION FILE...) defines `std::vector<EmbeddedFile> FUNCTION()`, sorted by name.
function(tbhub_embed target function)
  string(MAKE_C_IDENTIFIER ${function} stem)
  set(output ${PROJECT_BINARY_DIR}/embedded/${stem}.cpp)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} -DFUNCTION=${function} "-DFILES=${ARGN}"
            -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    DEPENDS ${ARGN} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()
