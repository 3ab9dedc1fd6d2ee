#include "agent/drivers/driver.hpp"

#include <map>

namespace tbhub::agent {

Strings merged_environment(const Strings& usual, const Strings& asked, const Strings& fixed) {
  std::map<std::string, std::string> by_name;
  for (const Strings* layer : {&usual, &asked, &fixed}) {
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

}  // namespace tbhub::agent
