#include "agent/job_runtime/job_runtime.hpp"

#include <fmt/core.h>

namespace tbhub::agent {

Strings environment_of(const RankContainer& container, const Strings& usual, const Strings& fixed) {
  constexpr std::string_view kName = "PYTHONPATH=";
  Strings variables = merged_environment(usual, container.spec.environment, fixed);
  if (container.python_path.empty()) return variables;
  std::string path = std::string(kName) + container.python_path;
  for (const std::string& variable : variables) {
    if (variable.starts_with(kName) && variable != kName) path += ":" + variable.substr(kName.size());
  }
  return merged_environment(variables, {path}, {});
}

std::string rank_host_name(const std::string& task_id, int rank) {
  return fmt::format("rank-{}-{}", rank, task_id);
}

std::string host_in_container(const std::string& host) {
  return http::is_loopback(host) ? "host.docker.internal" : host;
}

}  // namespace tbhub::agent
