#pragma once

#include "cli/syntax/syntax.hpp"

namespace tbhub::cli {

void add_master(Subcommand& program);
void add_sidecar(Subcommand& program);
/// Returns the command, so that the commands that manage agents can be added under it.
Subcommand add_agent(Subcommand& program);

}  // namespace tbhub::cli
