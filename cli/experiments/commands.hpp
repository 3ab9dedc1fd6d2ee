#pragma once

#include "cli/syntax/syntax.hpp"

namespace tbhub::cli {

void add_experiment_group(Subcommand& program);
void add_trial_group(Subcommand& program);

/// Adds this folder's commands, in the order of the help.
inline void add_experiment_commands(Subcommand& program) {
  add_experiment_group(program);
  add_trial_group(program);
}

}  // namespace tbhub::cli
