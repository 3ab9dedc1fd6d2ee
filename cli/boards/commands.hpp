#pragma once

#include "cli/syntax/syntax.hpp"

namespace tbhub::cli {

void add_start(Subcommand& program);
void add_show_commands(Subcommand& program);
void add_runs_commands(Subcommand& program);
void add_sources_commands(Subcommand& program);
void add_control_commands(Subcommand& program);

/// Adds this folder's commands, in the order of the help.
inline void add_board_commands(Subcommand& program) {
  add_start(program);
  add_show_commands(program);
  add_runs_commands(program);
  add_sources_commands(program);
  add_control_commands(program);
}

}  // namespace tbhub::cli
