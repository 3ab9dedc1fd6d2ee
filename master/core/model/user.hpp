#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "common/protocol/account.hpp"

namespace tbhub::master {

/// The default workspace has no members, so what lies in it is private to its owner.
constexpr int kDefaultWorkspaceId = 1;

/// Each role may do all that the roles before it may.
enum class Role : std::uint8_t { None, Viewer, Editor, Admin };
std::string_view to_string(Role role);
/// Returns `None` for text that names no role.
Role parse_role(std::string_view name);

/// Limits on live boards. An absent field sets no limit.
struct Quota {
  std::optional<std::int64_t> boards;
  std::optional<std::int64_t> memory;

  [[nodiscard]] Quota or_else(const Quota& fallback) const {
    return {boards ? boards : fallback.boards, memory ? memory : fallback.memory};
  }
};
TBHUB_FIELDS(Quota, boards, memory)

struct Membership {
  Role given = Role::None;
  /// The role that the identity provider's groups gave at the last sign-on.
  Role from_provider = Role::None;

  [[nodiscard]] Role role() const { return std::max(given, from_provider); }
};

struct User {
  int id = 0;
  std::string name;
  /// If this is empty, `name` stands in for it.
  std::string short_name;
  std::string display_name;
  bool admin = false;
  bool active = true;
  /// The user signs on at the identity provider, and has no password here.
  bool remote = false;
  std::string password_hash;
  /// The provider's issuer and subject.
  std::string subject;
  protocol::UnixAccount account;
  Quota quota;
  /// Counts the saves of this user, so that two masters cannot overwrite each other's change.
  std::int64_t version = 0;
  /// By workspace.
  std::map<int, Membership> memberships;

  /// Returns what stands for `{user}`, and names the user's Unix account. No two users share it.
  [[nodiscard]] const std::string& folder_name() const { return short_name.empty() ? name : short_name; }

  static void stored_fields(auto& self, auto&& field) {
    field.read_only("id", self.id);
    field("name", self.name);
    field.sparse("short_name", self.short_name);
    field("display_name", self.display_name);
    field("admin", self.admin);
    field("active", self.active);
    field("remote", self.remote);
    field("password_hash", self.password_hash);
    field.sparse("subject", self.subject);
    field("unix_account", self.account);
    field("quota", self.quota);
    field("version", self.version);
    // Memberships are rows of the table `members`.
    field.unstored(self.memberships);
  }
};
using UserPtr = std::shared_ptr<const User>;

/// Whether a user's name is printable, and can stand for `{user}` in a path.
bool is_valid_user_name(std::string_view name);

struct Workspace {
  int id = 0;
  std::string name;
  Quota quota;

  static void stored_fields(auto& self, auto&& field) {
    field.read_only("id", self.id);
    field("name", self.name);
    field("quota", self.quota);
  }
};

/// All users and workspaces. An organisation never changes; a newer one takes its place.
struct Organisation {
  std::map<int, UserPtr> users;
  std::map<int, Workspace> workspaces;

  /// Each lookup returns null if there is no match.
  [[nodiscard]] UserPtr user(int id) const;
  [[nodiscard]] UserPtr user_named(std::string_view name) const;
  [[nodiscard]] UserPtr user_with_folder_name(std::string_view name) const;
  [[nodiscard]] const Workspace* workspace(int id) const;
  [[nodiscard]] const Workspace* workspace_named(std::string_view name) const;
};
using OrganisationPtr = std::shared_ptr<const Organisation>;

/// The owner and the workspace of a board, a job, an experiment or a trial.
struct Ownership {
  int owner_id = 0;
  int workspace_id = kDefaultWorkspaceId;
};

/// The one rule of access for the API, the proxy, logs and lists.
Role role_on(const User& user, Ownership thing);

}  // namespace tbhub::master
