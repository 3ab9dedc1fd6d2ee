# tbhub_library(FOLDER [USES folder...] [LINKS target...] [HOT] [BATCH count])
#
# Makes the folder a library named after its path (agent/link is agent_link). See tbhub_target for the rest.
function(tbhub_library folder)
  get_filename_component(path ${folder} ABSOLUTE)
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${path})
  string(REPLACE "/" "_" name ${path})
  add_library(${name} STATIC)
  tbhub_target(${name} ${path} ${ARGN})
  set_property(GLOBAL APPEND PROPERTY TBHUB_FOLDERS ${path})
  if(TBHUB_WHOLE_PROGRAMS AND path MATCHES "^(master|agent|cli)/")
    tbhub_move_sources(${name} ${CMAKE_MATCH_1}_whole)
  endif()
endfunction()

# tbhub_move_sources(LIBRARY WHOLE) compiles a folder's sources in WHOLE, with those of its neighbours.
# That makes a first build much faster, and a build after an edit much slower.
function(tbhub_move_sources library whole)
  if(NOT TARGET ${whole})
    add_library(${whole} STATIC)
    set_target_properties(${whole} PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
  endif()
  get_target_property(moved ${library} SOURCES)
  set(kept ${moved})
  list(FILTER moved INCLUDE REGEX "\\.cpp$")
  list(FILTER kept EXCLUDE REGEX "\\.cpp$")
  set_target_properties(${library} PROPERTIES SOURCES "${kept}" LINKER_LANGUAGE CXX)
  get_target_property(links ${library} LINK_LIBRARIES)
  target_sources(${whole} PRIVATE ${moved})
  target_include_directories(${whole} PRIVATE $<TARGET_PROPERTY:${library},INCLUDE_DIRECTORIES>)
  target_link_libraries(${whole} PRIVATE ${library} ${links})
  target_link_libraries(${library} INTERFACE ${whole})
endfunction()

# tbhub_target(TARGET PATH [USES folder...] [LINKS target...] [HOT] [BATCH count] [USES_ALL])
#
# Gives the target the sources in PATH. They may include only common/base and the folders in USES, not what
# those use in turn. Only a folder declared earlier can be used, so dependencies point one way.
# USES_ALL is for tests, which may include any folder.
# HOT marks code whose time grows with users' traffic, files or boards, which a release build optimises fully.
function(tbhub_target target path)
  cmake_parse_arguments(ARG "HOT;USES_ALL" "BATCH" "USES;LINKS" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${path}/*.cpp ${PROJECT_SOURCE_DIR}/${path}/*.hpp)
  target_sources(${target} PRIVATE ${sources})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE ${ARG_LINKS})
  if(ARG_USES_ALL)
    get_property(ARG_USES GLOBAL PROPERTY TBHUB_FOLDERS)
  endif()
  set(folders ${path} common/base ${ARG_USES})
  foreach(used IN LISTS folders)
    string(REPLACE "/" "_" library ${used})
    if(used STREQUAL path)
      continue()
    elseif(NOT TARGET ${library})
      message(FATAL_ERROR "${path} uses ${used}, which is not declared before it")
    endif()
    target_link_libraries(${target} PUBLIC ${library})
  endforeach()

  set(check ${PROJECT_SOURCE_DIR}/cmake/check_includes.cmake)
  add_custom_command(
    OUTPUT ${target}.checked
    COMMAND ${CMAKE_COMMAND} "-DFOLDERS=${folders}" "-DFILES=${sources}" -P ${check}
    COMMAND ${CMAKE_COMMAND} -E touch ${target}.checked
    DEPENDS ${sources} ${check}
    COMMENT "Checking the includes of ${path}"
    VERBATIM)
  if(NOT ARG_USES_ALL)
    target_sources(${target} PRIVATE ${target}.checked)
  endif()

  # Most of a small file's time goes into library headers and their templates, so a folder is compiled as one
  # unit. BATCH cuts one that would make an edit slow to try into units of that many files.
  if(NOT ARG_BATCH)
    set(ARG_BATCH 0)
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_BATCH_SIZE ${ARG_BATCH})
  if(ARG_HOT)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O2>)
  endif()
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
