tbhub_library(config USES common/http common/protocol)
tbhub_library(stores USES common/http common/metrics common/protocol)
tbhub_library(paths USES agent/stores common/events)
tbhub_library(sources USES agent/paths)
tbhub_library(cache USES agent/sources)
tbhub_library(mirror USES agent/cache)
tbhub_library(gateway USES common/http common/protocol)

tbhub_library(launcher USES common/base)
file(GLOB launcher CONFIGURE_DEPENDS launcher/*.py launcher/*.js launcher/*.html)
tbhub_embed(agent_launcher tbhub::agent::launcher_files ${launcher})

tbhub_library(runtime USES agent/launcher agent/paths common/http)
tbhub_library(runner USES agent/gateway agent/mirror agent/runtime)

tbhub_library(uploads USES agent/paths)
tbhub_library(job_runtime USES agent/runtime)
tbhub_embed(agent_job_runtime tbhub::agent::keeper_files ${CMAKE_CURRENT_SOURCE_DIR}/job_runtime/keeper.py)
tbhub_library(profiling USES agent/uploads LINKS PkgConfig::isal)
file(GLOB hooks CONFIGURE_DEPENDS profiling/hooks/*.py)
tbhub_embed(agent_profiling tbhub::agent::hook_files ${hooks})
tbhub_library(jobs USES agent/job_runtime agent/profiling agent/runner)
tbhub_embed(agent_jobs tbhub::agent::job_files ${CMAKE_CURRENT_SOURCE_DIR}/jobs/install_and_run.py)

tbhub_library(kubernetes USES agent/config agent/runner)

tbhub_library(link USES common/http common/protocol)
tbhub_library(app USES agent/jobs agent/kubernetes agent/link)
