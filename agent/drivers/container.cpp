#include "agent/drivers/container.hpp"

#include <fmt/core.h>

#include <map>

namespace tbhub::agent {

Strings launcher_arguments(const Path& control, const Path& logs) {
  return {control / kLauncherName, control, logs};
}

Strings merged_environment(const Strings& defaults, const Strings& asked, const Strings& fixed) {
  std::map<std::string, std::string> by_name;
  for (const Strings* layer : {&defaults, &asked, &fixed}) {
    for (const std::string& variable : *layer) by_name[variable.substr(0, variable.find('='))] = variable;
  }
  Strings variables;
  variables.reserve(by_name.size());
  for (const auto& entry : by_name) variables.push_back(entry.second);
  return variables;
}

Strings container_environment(const protocol::AllocationSpec& spec) {
  // `void` keeps GPUs out even where NVIDIA's runtime is the default.
  return merged_environment({"HOME=/tmp", "OPENBLAS_NUM_THREADS=1", "PYTHONUTF8=1"}, spec.environment,
                            {"NVIDIA_VISIBLE_DEVICES=void", "CUDA_VISIBLE_DEVICES=", "TMPDIR=/tmp"});
}

Strings rank_environment(const Container& container, const Strings& defaults, const Strings& fixed) {
  constexpr std::string_view kName = "PYTHONPATH=";
  Strings variables = merged_environment(defaults, container.spec.environment, fixed);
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
