#pragma once

#include "common/base/files.hpp"
#include "common/base/log.hpp"
#include "common/base/setting.hpp"
#include "common/http/forwarded.hpp"
#include "common/http/url.hpp"
#include "master/config/database.hpp"
#include "master/config/oidc.hpp"
#include "master/config/site.hpp"
#include "master/core/model/policy.hpp"

namespace tbhub::master {

struct Config {
  http::Address listen{.port = 8080};
  /// Where other masters reach this one. Empty means to work it out.
  std::string advertised_host;
  /// How long it goes on serving after `/readyz` has begun to say no.
  Duration shutdown_delay{};
  int threads = 2;
  /// Both are empty if the cluster's own authority is to sign one.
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
  /// Without one, only direct callers on this machine may read the metrics.
  std::string metrics_token;
  /// Direct callers from these never need it.
  std::vector<http::Network> metrics_networks;
  OidcConfig oidc;
  /// Zero forbids them.
  Duration max_share_lifetime = std::chrono::days(90);
  Duration max_token_lifetime = std::chrono::days(3650);
  // For these, zero means for ever.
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
