#pragma once

#include "common/base/text.hpp"
#include "master/core/model/user.hpp"

namespace tbhub::master {

struct GroupRule {
  std::string group;
  std::string workspace;
  Role role = Role::Viewer;
};

struct OidcConfig {
  /// Empty turns single sign-on off.
  std::string issuer;
  /// What the login page calls it.
  std::string label;
  std::string client_id;
  std::string client_secret;
  std::string ca_file;
  Strings scopes;
  /// Adds the scope `groups`, if the provider has it.
  bool asks_for_groups = false;
  std::string name_claim;
  std::string display_name_claim;
  std::string groups_claim;
  bool adds_users = false;
  /// If there are any, only those sign on whose address is in one of the domains, and who are in one of the
  /// groups.
  Strings allowed_domains;
  Strings required_groups;
  std::vector<GroupRule> groups;
  /// If there are any, they decide who of the provider's users is an admin.
  Strings admin_groups;

  [[nodiscard]] bool uses_groups() const {
    return !(groups.empty() && admin_groups.empty() && required_groups.empty());
  }
};

}  // namespace tbhub::master
