add_executable(simulation EXCLUDE_FROM_ALL)
tbhub_target(simulation tests/sim USES agent/allocation/lifecycle common/protocol master/core/model master/core/scheduler HOT)
