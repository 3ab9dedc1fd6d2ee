#pragma once

#include "cli/syntax/syntax.hpp"

namespace tbhub::cli {

void add_share_commands(Subcommand& program);
void add_login_commands(Subcommand& program);
void add_token_group(Subcommand& program);
void add_user_group(Subcommand& program);
void add_workspace_group(Subcommand& program);
void add_quota_commands(Subcommand& program);
void add_audit(Subcommand& program);

/// Adds this folder's commands, in the order of the help.
inline void add_account_commands(Subcommand& program) {
  add_share_commands(program);
  add_login_commands(program);
  add_token_group(program);
  add_user_group(program);
  add_workspace_group(program);
  add_quota_commands(program);
  add_audit(program);
}

}  // namespace tbhub::cli
