#pragma once

#include "common/base/files.hpp"
#include "common/protocol/allocation.hpp"

/// What running boards and jobs as plain processes have in common.
namespace tbhub::agent {

/// Empty means the one that `deploy/setup` made, or else `python3`.
Path find_python(const std::string& configured);
/// The agent's own environment may hold its token, so only what Python needs is passed on.
Strings inherited_environment();
protocol::Usage usage_of_session(pid_t leader);

}  // namespace tbhub::agent
