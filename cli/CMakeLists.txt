tbhub_library(dev USES master/core/database)
tbhub_embed(cli_dev tbhub::cli::requirement_files ${PROJECT_SOURCE_DIR}/deploy/requirements.txt)
tbhub_library(client USES cli/dev common/http common/protocol)
tbhub_library(doctor USES agent/config agent/kubernetes agent/runtime agent/sync/stores cli/client common/http
              common/protocol master/config master/core/database)
tbhub_library(commands USES agent/app agent/kubernetes cli/client cli/dev master/app master/config
              master/boards master/experiments)

add_executable(tbhub)
tbhub_target(tbhub cli USES agent/app cli/client cli/commands cli/doctor LINKS CLI11::CLI11)
