tbhub_library(config USES common/http common/protocol)
tbhub_library(allocation/lifecycle USES common/protocol)
add_subdirectory(index)
add_subdirectory(sync)
tbhub_library(gateway USES agent/index/server common/http common/protocol HOT)

tbhub_library(launcher)
file(GLOB launcher CONFIGURE_DEPENDS launcher/*.py launcher/*.js launcher/*.html)
tbhub_embed(agent_launcher tbhub::agent::launcher_files ${launcher})

tbhub_library(runtime USES agent/launcher agent/sync/paths common/http common/protocol)
tbhub_library(runner USES agent/index/server agent/gateway agent/launcher agent/sync/mirror agent/sync/paths agent/runtime
              common/protocol)

tbhub_library(job/uploads USES agent/sync/paths agent/sync/stores common/events)
tbhub_library(job_runtime USES agent/sync/paths agent/runtime common/http common/protocol)
tbhub_embed(agent_job_runtime tbhub::agent::keeper_files ${CMAKE_CURRENT_SOURCE_DIR}/job_runtime/keeper.py)
tbhub_library(job/profiling USES agent/sync/paths agent/job/uploads common/events common/protocol LINKS PkgConfig::isal)
file(GLOB hooks CONFIGURE_DEPENDS job/profiling/hooks/*.py)
tbhub_embed(agent_job_profiling tbhub::agent::hook_files ${hooks})
tbhub_library(jobs USES agent/job_runtime agent/sync/paths agent/job/profiling agent/runner agent/sync/stores agent/job/uploads
              common/protocol)
tbhub_embed(agent_jobs tbhub::agent::job_files ${CMAKE_CURRENT_SOURCE_DIR}/jobs/install_and_run.py)

tbhub_library(kubernetes USES agent/config agent/launcher agent/runner agent/runtime agent/sync/stores common/http
              common/protocol)

tbhub_library(link USES common/http common/protocol)
tbhub_library(app USES agent/config agent/index/server agent/index agent/jobs agent/kubernetes agent/link agent/sync/paths agent/runner
              agent/sync/stores common/http common/metrics common/protocol)
