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
  /// An empty issuer turns single sign-on off.
  std::string issuer;
  /// The provider's name on the login page.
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
  bool trusts_unverified_email = false;
  /// A person must have an address in one of these domains, and be in one of these groups. An empty list sets
  /// no condition.
  Strings allowed_domains;
  Strings required_groups;
  std::vector<GroupRule> groups;
  /// If any groups are listed, they decide which of the provider's users are admins.
  Strings admin_groups;

  /// The first allowed domain is taken to be the one whose addresses match the site's folders and accounts.
  [[nodiscard]] bool is_home_domain(std::string_view domain) const {
    return !allowed_domains.empty() && allowed_domains.front() == domain;
  }
  [[nodiscard]] bool uses_groups() const {
    return !(groups.empty() && admin_groups.empty() && required_groups.empty());
  }
};

}  // namespace tbhub::master
