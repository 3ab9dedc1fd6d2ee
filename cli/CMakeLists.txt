tbhub_library(dev USES master/store)
tbhub_embed(cli_dev tbhub::cli::requirement_files ${PROJECT_SOURCE_DIR}/deploy/requirements.txt)
tbhub_library(client USES cli/dev common/http)
tbhub_library(doctor USES agent/app cli/client master/app)
tbhub_library(commands USES agent/app cli/client master/app)

add_executable(tbhub access_syntax.cpp job_syntax.cpp main.cpp self_description.cpp)
target_link_libraries(tbhub PRIVATE cli_commands cli_doctor CLI11::CLI11)
