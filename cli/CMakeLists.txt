tbhub_library(client USES common/http common/protocol)
tbhub_library(syntax USES cli/client LINKS CLI11::CLI11)

# The master's features, under the same names. Each folder declares its own commands.
set(commands cli/client cli/syntax)
tbhub_library(logs USES ${commands})
tbhub_library(experiments USES ${commands} cli/logs common/events master/experiments/model)
tbhub_library(boards USES ${commands} cli/experiments cli/logs master/boards/config master/core/model)
tbhub_library(uploads USES ${commands} cli/boards common/events common/protocol)
tbhub_library(jobs USES ${commands} cli/experiments cli/logs)
tbhub_library(accounts USES ${commands} cli/boards)
tbhub_library(cluster USES ${commands})

# The commands that run a master or an agent, or look into one.
tbhub_library(services USES cli/syntax agent/app agent/drivers/kubernetes master/app master/config)
tbhub_library(dev USES ${commands} agent/drivers/registry cli/services master/app master/config master/core/database)
tbhub_embed(cli_dev tbhub::cli::requirement_files ${PROJECT_SOURCE_DIR}/deploy/requirements.txt)
tbhub_library(doctor USES ${commands} agent/config agent/drivers/kubernetes agent/drivers/registry agent/sync/paths agent/sync/stores common/http
              common/protocol master/config master/core/database)

add_executable(tbhub)
tbhub_target(tbhub cli USES agent/app cli/accounts cli/boards cli/client cli/cluster cli/dev cli/doctor
             cli/experiments cli/jobs cli/services cli/uploads)
