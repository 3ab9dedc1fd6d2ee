#pragma once

#include "master/model/policy.hpp"

namespace tbhub::master {

/// What the operator's rules allow one user in one workspace. Each `require` throws an `Error` for that user.
class Allowance {
 public:
  /// It must not outlive the policy.
  Allowance(const Policy& policy, OrganisationPtr organisation, Ownership ownership);

  /// For a path or a store's URI. `role` names it in the message.
  void require_path(const std::string& path, std::string_view role) const;
  /// For the root of an experiment's storage.
  void require_storage(const std::string& root) const;
  void require_sources(const std::vector<Source>& sources) const;
  void require_board(const std::vector<Source>& sources, const BoardConfig& config) const;

  /// That by which a source is read: this one, or for an experiment, that of whoever named its place. So
  /// nobody can point a colleague's board at what only the colleague may read.
  [[nodiscard]] Allowance for_source(const Source& source) const;

  [[nodiscard]] bool allows_image(const std::string& name) const;
  /// The folders and prefixes that may be named.
  [[nodiscard]] Strings places() const;
  [[nodiscard]] Strings pools() const;

  /// The one with the longest prefix that covers the URI, or an empty one. `own_folder` is that of an
  /// experiment which the user may see.
  [[nodiscard]] protocol::Store store_for(std::string_view uri, const std::string& own_folder = "") const;
  /// Where an agent may go for these, links and all, in the protocol's form.
  [[nodiscard]] Strings reach(const std::vector<Source>& sources, const BoardConfig& config) const;
  [[nodiscard]] Strings writable_paths() const;
  [[nodiscard]] protocol::UnixAccount account() const;

 private:
  [[nodiscard]] bool admits(const Limits& limits, const std::string& entry) const;
  [[nodiscard]] std::string personal(std::string entry) const;
  [[nodiscard]] bool covers(const std::string& path) const;
  [[nodiscard]] bool is_in_default_storage(std::string_view path) const;
  /// A remark that names another of the user's workspaces, if `allows` holds there.
  template <class Test>
  [[nodiscard]] std::string elsewhere(const Test& allows) const;
  void require_standing(const std::vector<Source>& sources, const BoardConfig& config) const;
  /// Whether an entry of the operator's gives this user more than it gives their colleagues.
  [[nodiscard]] bool is_privilege(const std::string& entry) const;
  void require_experiment(const Source& source) const;
  void require_container(const BoardConfig& config) const;

  const Policy& policy_;
  OrganisationPtr organisation_;
  int workspace_id_;
  UserPtr user_;
};

/// An entry of the operator's, up to the folder that holds `{user}`.
std::string fixed_part(const std::string& entry);

}  // namespace tbhub::master
