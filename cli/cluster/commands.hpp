#pragma once

#include "cli/syntax/syntax.hpp"

namespace tbhub::cli {

/// Adds the commands that manage the cluster's agents. `group` is `tbhub agent`, which alone runs an agent.
void add_cluster_commands(Subcommand& group);

}  // namespace tbhub::cli
