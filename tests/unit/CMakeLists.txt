# Only tests/run installs Catch2, so that a user's build does not need it.
find_package(Catch2 QUIET)
if(NOT Catch2_FOUND)
  return()
endif()

# Run it from the top of the checkout, where it finds config/ and docs/.
add_executable(unit_tests EXCLUDE_FROM_ALL)
tbhub_target(unit_tests tests/unit USES_ALL LINKS Catch2::Catch2WithMain PkgConfig::cjose PkgConfig::yaml)
# Optimising the tests' own code would double the time to compile them.
target_compile_options(unit_tests PRIVATE -O0)
# Without a handler around each assertion, an unexpected exception fails its whole test case.
target_compile_definitions(unit_tests PRIVATE CATCH_CONFIG_FAST_COMPILE)
