tbhub_library(. USES agent/sync/paths common/http common/protocol)
tbhub_library(host USES agent/drivers)

tbhub_library(docker USES agent/drivers agent/drivers/host agent/sync/paths common/http common/protocol)
tbhub_library(process USES agent/drivers agent/drivers/host)
tbhub_embed(agent_drivers_process tbhub::agent::keeper_files ${CMAKE_CURRENT_SOURCE_DIR}/process/keeper.py)
tbhub_library(sandbox USES agent/drivers agent/drivers/host common/protocol LINKS PkgConfig::seccomp)

tbhub_library(registry USES agent/drivers agent/drivers/docker agent/drivers/process agent/drivers/sandbox)
