#pragma once

#include "common/protocol/privacy.hpp"
#include "master/core/model/policy.hpp"

namespace tbhub::master {

struct FolderOwner {
  int experiment_id = 0;
  Ownership ownership;
};
/// By the ID of an experiment, a job or an upload.
using FolderOwners = std::map<std::string, FolderOwner, std::less<>>;

/// Decides who may see the folders that tbhub lays out in storage for experiments, jobs and users' outputs.
/// The folders are recognised by the names that tbhub gave them, so nothing that a user registers can hide
/// one.
class FolderRights {
 public:
  FolderRights(const Policy& policy, OrganisationPtr organisation, std::string cluster_id);

  /// Returns the IDs in a path whose owners `may_see` needs.
  [[nodiscard]] Strings ids_in(std::string_view path) const;
  [[nodiscard]] bool may_see(const protocol::Audience& audience, std::string_view path,
                             const FolderOwners& owners) const;

 private:
  [[nodiscard]] bool may_see(const User& user, int own_experiment_id, std::string_view path,
                             const FolderOwners& owners) const;

  OrganisationPtr organisation_;
  std::string cluster_id_;
  /// The operator's own places for the folders of jobs and uploads.
  Strings task_roots_;
  protocol::PersonalFolders personal_;
  std::map<std::string, int, std::less<>> users_by_folder_;
};

}  // namespace tbhub::master
