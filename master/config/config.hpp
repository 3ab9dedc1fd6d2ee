#pragma once

#include "common/base/files.hpp"
#include "common/base/log.hpp"
#include "common/base/setting.hpp"
#include "common/http/forwarded.hpp"
#include "common/http/url.hpp"
#include "master/config/database.hpp"
#include "master/config/oidc.hpp"
#include "master/config/site.hpp"
#include "master/core/model/credential.hpp"
#include "master/core/model/policy.hpp"

namespace tbhub::master {

struct Config {
  http::Address listen{.port = 8080};
  /// Where other masters reach this one. If empty, the master works the address out.
  std::string advertised_host;
  /// How long the master goes on serving after `/readyz` has begun to fail.
  Duration shutdown_delay{};
  int threads = 2;
  /// Both files are empty if the cluster's own authority is to sign the certificate.
  Path tls_cert;
  Path tls_key;
  bool allows_plain_http = false;
  SiteConfig site;
  std::vector<http::Network> trusted_proxies;
  std::string cluster_name;
  /// Holds the secrets that the master makes up when the config has none.
  Path state_dir;
  DatabaseConfig db;
  log::Options log;
  std::string agent_token;
  std::string initial_user_password;
  /// Without a token, only direct callers on this machine may read the metrics.
  std::string metrics_token;
  /// Direct callers from these networks never need the token.
  std::vector<http::Network> metrics_networks;
  OidcConfig oidc;
  ShareRules shares;
  /// A lifetime of zero forbids tokens.
  Duration max_token_lifetime = std::chrono::days(3650);
  // A retention of zero means for ever.
  Duration audit_retention = std::chrono::days(365);
  Duration log_retention{};
  Duration dead_board_retention{};
  Duration job_retention{};
  Policy policy;
};

inline bool is_on_this_machine(const DatabaseConfig& db) {
  return db.host.starts_with('/') || http::is_loopback(db.host);
}

/// Throws an `Error` that names the file, line and key at fault.
Config read_config(const Setting& document);

}  // namespace tbhub::master
