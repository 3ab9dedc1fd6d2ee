#include "master/accounts/auth/accounts.hpp"

#include "common/base/crypto.hpp"
#include "common/base/error.hpp"

namespace tbhub::master {

std::string prehash(std::string_view password) {
  return password.empty() ? "" : sha512_hex("GubPEmmotfiK9TMD6Zdw" + std::string(password));
}

void require_long_enough(std::string_view password, std::string_view key) {
  constexpr std::ptrdiff_t kLeastCharacters = 8;
  const auto begins_character = [](char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) != 0x80U; };
  if (std::ranges::count_if(password, begins_character) < kLeastCharacters)
    throw Error(Code::InvalidArgument, "{}: it needs at least {} characters", key, kLeastCharacters);
}

void Accounts::reload(const Strings& user_ids) {
  const Lock one_at_a_time(changing_);
  const std::vector<User> users = tables_.load_users(user_ids);
  const std::vector<Workspace> workspaces = tables_.load_workspaces();
  publish([&](Organisation& all) {
    for (const User& user : users) {
      UserPtr& known = all.users[user.id];
      // An unchanged user keeps their pointer, because the scheduler checks the boards of each user whose
      // pointer is new.
      if (!known || known->version != user.version || known->memberships.size() != user.memberships.size())
        known = std::make_shared<User>(user);
    }
    all.workspaces.clear();
    for (const Workspace& workspace : workspaces) all.workspaces[workspace.id] = workspace;
  });
}

OrganisationPtr Accounts::organisation() const {
  const ReadLock lock(mutex_);
  return organisation_;
}

UserPtr Accounts::user(int id) const {
  const ReadLock lock(mutex_);
  return organisation_->user(id);
}

void Accounts::publish(const std::function<void(Organisation&)>& edit) {
  const auto next = std::make_shared<Organisation>(*organisation());
  edit(*next);
  // The listener is called under the lock, so that any work that it starts reads the new organisation.
  const Lock lock(mutex_);
  if (changed_) changed_(next);
  organisation_ = next;
}

UserPtr Accounts::save(User user) {
  const UserPtr holder = organisation()->user_named(user.name);
  if (holder && holder->id != user.id)
    throw Error(Code::AlreadyExists, "there is already a user {}", quote(user.name));
  const UserPtr rival = organisation()->user_with_folder_name(user.folder_name());
  if (rival && rival->id != user.id) {
    throw Error(Code::AlreadyExists,
                "{} already names the folders of the user {}; choose another name or short name",
                quote(user.folder_name()), quote(rival->name));
  }
  std::erase_if(user.memberships, [](const auto& entry) { return entry.second.role() == Role::None; });
  ++user.version;
  user.id = tables_.save(user);
  UserPtr saved = std::make_shared<User>(std::move(user));
  publish([&saved](Organisation& all) { all.users[saved->id] = saved; });
  return saved;
}

UserPtr Accounts::add_user(const User& user) {
  const Lock one_at_a_time(changing_);
  return save(user);
}

UserPtr Accounts::change_user(int id, const std::function<void(User&)>& edit) {
  const Lock one_at_a_time(changing_);
  User user = *organisation()->users.at(id);
  edit(user);
  return save(std::move(user));
}

Workspace Accounts::save_workspace(Workspace workspace) {
  const Lock one_at_a_time(changing_);
  const OrganisationPtr current = organisation();
  const Workspace* holder = current->workspace_named(workspace.name);
  if (holder != nullptr && holder->id != workspace.id)
    throw Error(Code::AlreadyExists, "there is already a workspace {}", quote(workspace.name));
  workspace.id = tables_.save(workspace);
  publish([&workspace](Organisation& all) { all.workspaces[workspace.id] = workspace; });
  return workspace;
}

void Accounts::remove_workspace(int id) {
  const Lock one_at_a_time(changing_);
  if (!tables_.remove_workspace(id))
    throw Error(Code::FailedPrecondition, "the workspace holds experiments, so it stays");
  publish([id](Organisation& all) {
    all.workspaces.erase(id);
    for (auto& [user_id, user] : all.users) {
      if (!user->memberships.contains(id)) continue;
      const auto changed = std::make_shared<User>(*user);
      changed->memberships.erase(id);
      user = changed;
    }
  });
}

UserPtr Accounts::check_password(std::string_view name, std::string_view prehashed_password) const {
  // An unknown name costs as much as a wrong password, so timing does not tell who has an account.
  static const std::string decoy = hash_password(random_secret());
  UserPtr user = organisation()->user_named(name);
  const bool has_password = user && !user->remote;
  if (!verify_password(has_password ? user->password_hash : decoy, prehashed_password) || !has_password) {
    throw Error(Code::Unauthenticated, "invalid credentials");
  }
  if (!user->active) throw Error(Code::PermissionDenied, "this user is not active; ask an admin");
  return user;
}

}  // namespace tbhub::master
