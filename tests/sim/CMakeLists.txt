file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(simulation EXCLUDE_FROM_ALL ${sources})
target_link_libraries(simulation PRIVATE master_scheduler)
