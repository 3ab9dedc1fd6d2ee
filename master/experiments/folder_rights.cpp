#include "master/experiments/folder_rights.hpp"

#include "master/core/model/permissions.hpp"

namespace tbhub::master {

FolderRights::FolderRights(const Policy& policy, OrganisationPtr organisation, std::string cluster_id)
    : organisation_(std::move(organisation)),
      cluster_id_(std::move(cluster_id)),
      personal_(personal_folders(policy)) {
  for (const std::string& root : {policy.default_storage.root, policy.jobs.output}) {
    if (!root.empty()) task_roots_.push_back(join_path(root, "jobs"));
  }
  if (!policy.uploads.storage.empty()) task_roots_.push_back(policy.uploads.storage);
  if (personal_.root.empty()) return;
  for (const auto& [id, user] : organisation_->users)
    users_by_folder_[Permissions(policy, organisation_, {id}).personal(policy.jobs.output)] = id;
}

Strings FolderRights::ids_in(std::string_view path) const {
  const std::string experiments = cluster_id_ + "/tensorboard/experiment";
  Strings ids;
  for (; !path.empty(); path = folder_of(path)) {
    const std::string_view name = name_of(path);
    if (protocol::is_uuid(name) || (folder_of(path).ends_with(experiments) && parse_integer(name)))
      ids.emplace_back(name);
  }
  return ids;
}

bool FolderRights::may_see(const protocol::Audience& audience, std::string_view path,
                           const FolderOwners& owners) const {
  return !audience.user_ids.empty() && std::ranges::all_of(audience.user_ids, [&](int id) {
    const UserPtr user = organisation_->user(id);
    return user && may_see(*user, audience.experiment_id, path, owners);
  });
}

bool FolderRights::may_see(const User& user, int own_experiment_id, std::string_view path,
                           const FolderOwners& owners) const {
  const auto holder = users_by_folder_.find(personal_.holding(path));
  const bool is_personal = holder != users_by_folder_.end();
  if (user.admin || (is_personal && holder->second == user.id)) return true;
  bool is_granted = false;
  for (const std::string& id : ids_in(path)) {
    const auto found = owners.find(id);
    // Other programs name folders by UUIDs too. Any other unknown folder is one whose row a restore has lost.
    const auto is_in = [&](const std::string& root) { return is_within(path, join_path(root, id)); };
    if (found == owners.end() && protocol::is_uuid(id) && std::ranges::none_of(task_roots_, is_in)) continue;
    if (found == owners.end()) return false;
    const FolderOwner& owner = found->second;
    if (owner.experiment_id != own_experiment_id && role_on(user, owner.ownership) == Role::None)
      return false;
    is_granted = true;
  }
  return is_granted || !is_personal;
}

}  // namespace tbhub::master
