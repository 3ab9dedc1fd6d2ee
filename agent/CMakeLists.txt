tbhub_library(config USES common/http common/protocol)
tbhub_library(stores USES common/http common/metrics common/protocol)
tbhub_library(paths USES agent/stores common/events common/protocol)
tbhub_library(sources USES agent/paths agent/stores common/events common/protocol HOT)

tbhub_library(child LINKS PkgConfig::seccomp)
tbhub_library(index USES agent/child common/events HOT)
target_include_directories(agent_index SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
tbhub_library(query USES agent/index common/protocol HOT)
tbhub_library(data_server USES agent/child agent/index agent/query common/http LINKS PkgConfig::isal HOT)

tbhub_library(cache USES agent/index agent/paths agent/sources agent/stores common/events common/protocol
              LINKS PkgConfig::md HOT)
tbhub_library(mirror USES agent/cache agent/data_server agent/index agent/paths agent/sources common/protocol HOT)
tbhub_library(gateway USES agent/data_server common/http common/protocol HOT)

tbhub_library(launcher)
file(GLOB launcher CONFIGURE_DEPENDS launcher/*.py launcher/*.js launcher/*.html)
tbhub_embed(agent_launcher tbhub::agent::launcher_files ${launcher})

tbhub_library(runtime USES agent/launcher agent/paths common/http common/protocol)
tbhub_library(runner USES agent/data_server agent/gateway agent/launcher agent/mirror agent/paths agent/runtime
              common/protocol)

tbhub_library(uploads USES agent/paths agent/stores common/events)
tbhub_library(job_runtime USES agent/paths agent/runtime common/http common/protocol)
tbhub_embed(agent_job_runtime tbhub::agent::keeper_files ${CMAKE_CURRENT_SOURCE_DIR}/job_runtime/keeper.py)
tbhub_library(profiling USES agent/paths agent/uploads common/events common/protocol LINKS PkgConfig::isal)
file(GLOB hooks CONFIGURE_DEPENDS profiling/hooks/*.py)
tbhub_embed(agent_profiling tbhub::agent::hook_files ${hooks})
tbhub_library(jobs USES agent/job_runtime agent/paths agent/profiling agent/runner agent/stores agent/uploads
              common/protocol)
tbhub_embed(agent_jobs tbhub::agent::job_files ${CMAKE_CURRENT_SOURCE_DIR}/jobs/install_and_run.py)

tbhub_library(kubernetes USES agent/config agent/launcher agent/runner agent/runtime agent/stores common/http
              common/protocol)

tbhub_library(link USES common/http common/protocol)
tbhub_library(app USES agent/config agent/data_server agent/index agent/jobs agent/kubernetes agent/link agent/paths agent/runner
              agent/stores common/http common/metrics common/protocol)
