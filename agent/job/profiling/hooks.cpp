#include "agent/job/profiling/hooks.hpp"

#include "common/base/embedded.hpp"

namespace tbhub::agent {

std::vector<EmbeddedFile> hook_files();

void write_hooks(const Path& folder) {
  constexpr mode_t kReadable = 0644;
  make_readable_directory(folder);
  for (const EmbeddedFile& file : hook_files())
    replace_file(folder / file.name, file.content, Durability::Cached, kReadable);
  replace_file(folder / "kineto.conf", "ON_DEMAND_CONFIG_UPDATE_INTERVAL_SECS=1\n", Durability::Cached,
               kReadable);
}

Strings hook_variables(const std::string& hooks, const std::string& socket_folder) {
  // Below log level 5, Kineto prints a page for each trace, and a line for each poll that nobody answers.
  return {"KINETO_USE_DAEMON=1",
          "KINETO_LOG_LEVEL=5",
          "KINETO_CONFIG=" + hooks + "/kineto.conf",
          "KINETO_IPC_SOCKET_DIR=" + socket_folder,
          "KINETO_ONDEMAND_TRACE_DIR=" + socket_folder + "/",
          "MSMONITOR_USE_DAEMON=1"};
}

}  // namespace tbhub::agent
