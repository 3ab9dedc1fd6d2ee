#pragma once

#include <string>
#include <vector>

namespace tbhub::master {

/// The addresses at which browsers reach tbhub.
struct SiteConfig {
  /// Where users reach the master, if not at the address in their requests.
  std::string external_url;
  /// The domain is in lower case. Without a port, boards use the master's port.
  std::string board_domain;
  /// For `tbhub dev`: a browser that cannot reach the board domain is served at the master's origin.
  bool board_domain_is_optional = false;
  /// The master's certificate is from the cluster's own authority, which a browser may not know.
  bool has_own_certificate = false;
  /// The path of `external_url`, such as `/tb`, or empty.
  std::string path_prefix;
  /// The origins whose pages may frame a board that needs a login.
  std::vector<std::string> frame_ancestors;
};

}  // namespace tbhub::master
