#pragma once

#include <optional>

#include "cli/client/client.hpp"

/// The commands about who may do what.
namespace tbhub::cli {

/// With no user, a master that has single sign-on is logged in to by a code.
void log_in(const ClientOptions& options, const std::string& user, bool by_code,
            const std::string& fingerprint);
void log_out();

/// What is absent stays as it is.
struct UserOptions {
  std::string name;
  std::optional<std::string> new_name;
  std::optional<std::string> display_name;
  std::optional<bool> admin;
  std::optional<bool> active;
  bool sso = false;
  /// A name, or `UID:GID`. Empty takes the link away.
  std::optional<std::string> unix_account;
};
void create_user(const ClientOptions& options, const UserOptions& user);
void edit_user(const ClientOptions& options, const UserOptions& user);
void change_password(const ClientOptions& options, const std::string& name);
void list_users(const ClientOptions& options);

struct SecretOptions {
  std::string description;
  std::string lifespan;
  std::string user;
};
void create_token(const ClientOptions& options, const SecretOptions& token);
void list_tokens(const ClientOptions& options, bool everyones);
void revoke_token(const ClientOptions& options, int id);
void create_share(const ClientOptions& options, const std::string& board, const SecretOptions& share);
void list_shares(const ClientOptions& options, const std::string& board);
void revoke_share(const ClientOptions& options, const std::string& board, int id);

void create_workspace(const ClientOptions& options, const std::string& name);
void list_workspaces(const ClientOptions& options);
void delete_workspace(const ClientOptions& options, const std::string& name);
void list_members(const ClientOptions& options, const std::string& workspace);
void set_member(const ClientOptions& options, const std::string& workspace, const std::string& user,
                const std::string& role);
void remove_member(const ClientOptions& options, const std::string& workspace, const std::string& user);

struct QuotaOptions {
  std::string user;
  std::string workspace;
  std::string boards;
  std::string memory;
};
void list_quotas(const ClientOptions& options);
void set_quota(const ClientOptions& options, const QuotaOptions& quota);

struct AuditOptions {
  std::string actor;
  std::string action;
  int limit = 100;
  std::int64_t before_id = 0;
  bool csv = false;
};
void show_audit(const ClientOptions& options, const AuditOptions& audit);

}  // namespace tbhub::cli
