#pragma once

#include "cli/syntax/syntax.hpp"

namespace tbhub::cli {

void add_upload(Subcommand& program);
void add_snapshot(Subcommand& program);
void add_uploads_group(Subcommand& program);

/// Adds this folder's commands, in the order of the help.
inline void add_upload_commands(Subcommand& program) {
  add_upload(program);
  add_snapshot(program);
  add_uploads_group(program);
}

}  // namespace tbhub::cli
