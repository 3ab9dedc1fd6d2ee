#pragma once

#include "cli/syntax/syntax.hpp"

namespace tbhub::cli {

void add_job_run(Subcommand& group);
void add_job_control_commands(Subcommand& group);
void add_profiling_commands(Subcommand& program);

/// Adds this folder's commands, in the order of the help.
inline void add_job_commands(Subcommand& program) {
  Subcommand group =
      program.add_group("job", "Run training jobs, whose curves appear in their experiment's board");
  add_job_run(group);
  add_job_control_commands(group);
  add_profiling_commands(program);
}

}  // namespace tbhub::cli
