tbhub_library(dev USES master/store)
tbhub_library(client USES cli/dev common/http)
tbhub_library(commands USES agent/app cli/client master/app)

add_executable(tbhub access_syntax.cpp job_syntax.cpp main.cpp)
target_link_libraries(tbhub PRIVATE cli_commands CLI11::CLI11)
