#include "master/core/model/user.hpp"

#include <array>

#include "common/base/text.hpp"

namespace tbhub::master {
namespace {

constexpr std::array<std::string_view, 4> kRoles{"", "viewer", "editor", "admin"};
constexpr std::size_t kMaxAccountNameBytes = 200;

}  // namespace

std::string_view to_string(Role role) { return kRoles.at(static_cast<std::size_t>(role)); }

Role parse_role(std::string_view name) {
  const auto* found = std::ranges::find(kRoles, lower(name));
  return found == kRoles.end() ? Role::None : static_cast<Role>(found - kRoles.begin());
}

bool is_valid_user_name(std::string_view name) {
  return !name.empty() && name.size() <= kMaxAccountNameBytes && printable(name) == name &&
         trim(name) == name && !contains(name, '/') && !name.starts_with('.');
}

UserPtr Organisation::user(int id) const {
  const auto found = users.find(id);
  return found == users.end() ? nullptr : found->second;
}

UserPtr Organisation::user_with_folder_name(std::string_view name) const {
  const auto found =
      std::ranges::find_if(users, [name](const auto& entry) { return entry.second->folder_name() == name; });
  return found == users.end() ? nullptr : found->second;
}

UserPtr Organisation::user_named(std::string_view name) const {
  const auto found =
      std::ranges::find_if(users, [name](const auto& entry) { return entry.second->name == name; });
  return found == users.end() ? nullptr : found->second;
}

const Workspace* Organisation::workspace(int id) const {
  const auto found = workspaces.find(id);
  return found == workspaces.end() ? nullptr : &found->second;
}

const Workspace* Organisation::workspace_named(std::string_view name) const {
  const auto found =
      std::ranges::find_if(workspaces, [name](const auto& entry) { return entry.second.name == name; });
  return found == workspaces.end() ? nullptr : &found->second;
}

Role role_on(const User& user, Ownership thing) {
  if (!user.active) return Role::None;
  if (user.admin) return Role::Admin;
  if (thing.workspace_id == kDefaultWorkspaceId) return user.id == thing.owner_id ? Role::Editor : Role::None;
  const auto membership = user.memberships.find(thing.workspace_id);
  return membership == user.memberships.end() ? Role::None : membership->second.role();
}

}  // namespace tbhub::master
