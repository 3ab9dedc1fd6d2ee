add_subdirectory(index)
add_subdirectory(sync)
add_subdirectory(drivers)

tbhub_library(config USES agent/drivers agent/drivers/registry common/http common/protocol)
tbhub_library(link USES common/http common/protocol)
tbhub_library(gateway USES agent/index/server common/http common/protocol HOT)

tbhub_library(allocation/lifecycle USES common/protocol)
tbhub_library(allocation/log USES agent/allocation/lifecycle common/protocol)
tbhub_library(allocation USES agent/allocation/lifecycle agent/allocation/log agent/drivers common/protocol)

tbhub_library(board/launcher USES agent/allocation/lifecycle)
file(GLOB launcher CONFIGURE_DEPENDS board/launcher/*.py board/launcher/*.js board/launcher/*.html)
tbhub_embed(agent_board_launcher tbhub::agent::launcher_files ${launcher})
tbhub_library(board USES agent/allocation agent/board/launcher agent/drivers agent/gateway agent/index/server
              agent/sync/mirror agent/sync/paths)

tbhub_library(summaries USES agent/gateway agent/index/server agent/sync/mirror)

tbhub_library(uploads USES agent/sync/paths agent/sync/stores common/events common/protocol)

tbhub_library(job/uploads USES agent/sync/paths agent/sync/stores common/events)
tbhub_library(job/profiling USES agent/sync/paths agent/job/uploads common/events common/protocol LINKS PkgConfig::isal)
file(GLOB hooks CONFIGURE_DEPENDS job/profiling/hooks/*.py)
tbhub_embed(agent_job_profiling tbhub::agent::hook_files ${hooks})
tbhub_library(job USES agent/allocation agent/allocation/log agent/drivers agent/job/profiling agent/job/uploads
              agent/sync/paths agent/sync/stores common/protocol)
tbhub_embed(agent_job tbhub::agent::job_files ${CMAKE_CURRENT_SOURCE_DIR}/job/install_and_run.py)

# A pod is a workload as well as a container, so this driver comes after the allocations.
tbhub_library(drivers/kubernetes USES agent/allocation agent/config agent/drivers agent/sync/stores common/http
              common/protocol)

tbhub_library(modes USES agent/allocation/log agent/board agent/config agent/drivers/kubernetes agent/drivers/registry
              agent/job agent/link agent/summaries agent/sync/paths agent/uploads common/http common/protocol)
tbhub_library(app USES agent/config agent/drivers agent/index agent/index/server agent/modes agent/sync/stores
              common/http common/metrics common/protocol)
