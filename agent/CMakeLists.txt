tbhub_library(config USES common/http common/protocol)
tbhub_library(stores USES common/http common/protocol)
tbhub_library(paths USES agent/stores common/events)
tbhub_library(sources USES agent/paths)
tbhub_library(cache USES agent/sources)
tbhub_library(mirror USES agent/cache)
tbhub_library(gateway USES common/http common/protocol)

tbhub_library(launcher USES common/base)
tbhub_embed(agent_launcher tbhub::agent::launcher_files ${CMAKE_CURRENT_SOURCE_DIR}/launcher/launcher.py)

tbhub_library(runtime USES agent/launcher agent/paths common/http)
tbhub_library(runner USES agent/gateway agent/mirror agent/runtime)

tbhub_library(uploads USES agent/paths)
tbhub_library(job_runtime USES agent/runtime)
tbhub_embed(agent_job_runtime tbhub::agent::keeper_files ${CMAKE_CURRENT_SOURCE_DIR}/job_runtime/keeper.py)
tbhub_library(jobs USES agent/job_runtime agent/runner agent/uploads)
tbhub_embed(agent_jobs tbhub::agent::job_files ${CMAKE_CURRENT_SOURCE_DIR}/jobs/install_and_run.py)

tbhub_library(link USES common/http common/protocol)
tbhub_library(app USES agent/config agent/jobs agent/link)
