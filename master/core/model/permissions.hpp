#pragma once

#include "master/core/model/job.hpp"
#include "master/core/model/policy.hpp"

namespace tbhub::master {

/// What the operator's rules allow one user in one workspace. Each `require` throws an `Error` for that user.
class Permissions {
 public:
  /// The policy must outlive this object.
  Permissions(const Policy& policy, OrganisationPtr organisation, Ownership ownership);

  /// Checks a path or a store's URI. `role` says in the message what the path is for.
  void require_path(const std::string& path, std::string_view role) const;
  /// Checks the root of an experiment's storage.
  void require_storage(const std::string& root) const;
  void require_sources(const std::vector<Source>& sources) const;
  void require_board(const std::vector<Source>& sources, const BoardConfig& config) const;
  void require_jobs_enabled() const;
  void require_job(const JobSpec& job) const;

  /// Returns the permissions with which a source is read. For an experiment, those are of the user who set
  /// its path, so nobody can point a colleague's board at what only the colleague may read.
  [[nodiscard]] Permissions for_source(const Source& source) const;

  [[nodiscard]] bool allows_image(const std::string& name) const;
  /// Returns the folders and prefixes that the user may name.
  [[nodiscard]] Strings places() const;
  [[nodiscard]] Strings pools() const;

  /// Returns the store with the longest prefix that covers the URI, or an empty store. `own_folder` is the
  /// folder of an experiment that the user may see.
  [[nodiscard]] protocol::Store store_for(std::string_view uri, const std::string& own_folder = "") const;
  /// Returns the roots that an agent may not leave, even by a link, when it opens these sources and mounts.
  [[nodiscard]] Strings reach(const std::vector<Source>& sources,
                              const std::vector<protocol::Mount>& mounts) const;
  [[nodiscard]] Strings writable_paths() const;
  [[nodiscard]] protocol::UnixAccount account() const;

  /// Returns null for an empty name. Throws unless the user may use the account.
  [[nodiscard]] const ServiceAccount* service_account(const std::string& name) const;
  /// Returns the store through which a job's agent reads or writes the URI. The store is empty for a path, or
  /// a URI that is not allowed.
  [[nodiscard]] protocol::Store store_for(const JobSpec& job, const std::string& uri) const;
  /// Returns the roots that an agent may not leave for this job.
  [[nodiscard]] Strings reach(const JobSpec& job) const;
  /// Replaces `{user}` in an entry of the operator's with this user's folder name.
  [[nodiscard]] std::string personal(std::string entry) const;

 private:
  [[nodiscard]] bool admits(const Limits& limits, const std::string& entry) const;
  [[nodiscard]] bool covers(const std::string& path) const;
  [[nodiscard]] bool is_in_default_storage(std::string_view path) const;
  [[nodiscard]] bool is_in_upload_storage(std::string_view path) const;
  /// Returns a remark that names another of the user's workspaces, if `allows` holds there.
  template <class Test>
  [[nodiscard]] std::string elsewhere(const Test& allows) const;
  void require_valid_owner(const std::vector<Source>& sources, const BoardConfig& config) const;
  /// Whether an entry of the operator's gives this user more than it gives their colleagues.
  [[nodiscard]] bool is_personal_grant(const std::string& entry) const;
  /// Checks an experiment or an upload.
  void require_may_show(const Source& source) const;
  void require_container(const BoardConfig& config) const;
  void require_image(const std::string& image) const;
  void require_pool(const std::string& pool) const;
  void require_destination(const JobSpec& job, const JobPlace& place) const;

  const Policy& policy_;
  OrganisationPtr organisation_;
  int workspace_id_;
  UserPtr user_;
};

/// Returns an entry of the operator's up to the folder that holds `{user}`.
std::string fixed_part(const std::string& entry);

/// Returns advice for a source that no agent can read, or an empty text if an upload is no way out.
std::string upload_offer(const Policy& policy, const Source& source);

/// Where `jobs.output` gives each user a folder of their own.
protocol::PersonalFolders personal_folders(const Policy& policy);

}  // namespace tbhub::master
