#pragma once

#include "common/base/files.hpp"
#include "common/base/log.hpp"
#include "common/base/setting.hpp"
#include "common/http/forwarded.hpp"
#include "master/auth/oidc.hpp"
#include "master/auth/site.hpp"
#include "master/model/policy.hpp"
#include "master/store/database.hpp"

namespace tbhub::master {

struct Config {
  http::Address listen{.port = 8080};
  int threads = 2;
  /// Both are empty without TLS.
  Path tls_cert;
  Path tls_key;
  Site site;
  std::vector<http::Network> trusted_proxies;
  std::string cluster_name;
  /// Holds the secrets that the master makes up when the config has none.
  Path state_dir;
  DatabaseConfig db;
  log::Options log;
  std::string agent_token;
  std::string initial_user_password;
  OidcConfig oidc;
  /// Zero forbids them.
  Duration max_share_lifetime = std::chrono::days(90);
  Duration max_token_lifetime = std::chrono::days(3650);
  /// Zero means for ever.
  Duration audit_retention = std::chrono::days(365);
  Policy policy;
};

/// Throws an `Error` that names the file, line and key at fault.
Config read_config(const Setting& document);

}  // namespace tbhub::master
