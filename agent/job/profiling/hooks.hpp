#pragma once

#include "common/base/files.hpp"
#include "common/base/text.hpp"

namespace tbhub::agent {

/// Fills a folder for a rank's `PYTHONPATH` with the modules in `hooks`, and Kineto's settings.
void write_hooks(const Path& folder);
/// Returns the variables that make PyTorch and MindSpore poll the agent. Both paths are as the rank sees
/// them.
Strings hook_variables(const std::string& hooks, const std::string& socket_folder);

}  // namespace tbhub::agent
