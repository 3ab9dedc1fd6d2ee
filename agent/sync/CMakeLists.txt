tbhub_library(stores USES common/http common/metrics common/protocol)
tbhub_library(paths USES agent/sync/stores common/events common/protocol)
tbhub_library(sources USES agent/sync/paths agent/sync/stores common/events common/protocol HOT)
tbhub_library(cache USES agent/index agent/sync/paths agent/sync/sources agent/sync/stores common/events common/protocol
              LINKS PkgConfig::md HOT)
tbhub_library(mirror USES agent/sync/cache agent/index/server agent/index agent/sync/paths common/events common/protocol
              HOT)
