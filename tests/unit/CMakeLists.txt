# Only tests/run installs Catch2, so that a user's build does not need it.
find_package(Catch2 QUIET)
if(NOT Catch2_FOUND)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(unit_tests EXCLUDE_FROM_ALL ${sources})
target_link_libraries(unit_tests PRIVATE agent_app master_app Catch2::Catch2 PkgConfig::cjose PkgConfig::yaml)
