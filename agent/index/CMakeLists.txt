tbhub_library(child LINKS PkgConfig::seccomp)
tbhub_library(. USES agent/index/child common/events HOT)
target_include_directories(agent_index SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
tbhub_library(query USES agent/index common/events common/protocol HOT)
tbhub_library(runs USES agent/index/query common/events HOT)
tbhub_library(server USES agent/index/child agent/index agent/index/query agent/index/runs common/http
              LINKS PkgConfig::isal HOT)
