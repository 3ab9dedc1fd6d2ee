tbhub_library(config USES common/http common/protocol)
tbhub_library(paths USES common/protocol)
tbhub_library(mirror USES agent/paths common/events)
tbhub_library(gateway USES common/http common/protocol)

tbhub_library(launcher USES common/base)
tbhub_embed(agent_launcher tbhub::agent::launcher_files ${CMAKE_CURRENT_SOURCE_DIR}/launcher/launcher.py)

tbhub_library(runtime USES agent/launcher agent/paths common/http)
tbhub_library(runner USES agent/gateway agent/mirror agent/runtime)
tbhub_library(link USES common/http common/protocol)
tbhub_library(app USES agent/config agent/link agent/runner)
