#pragma once

#include "common/base/files.hpp"
#include "common/base/log.hpp"
#include "common/base/setting.hpp"
#include "common/http/url.hpp"
#include "master/model/policy.hpp"
#include "master/store/database.hpp"

namespace tbhub::master {

struct Config {
  http::Address listen{.port = 8080};
  int threads = 2;
  /// Where users reach the master, if not at the address in their requests.
  std::string external_url;
  std::string cluster_name;
  /// Holds the secrets that the master makes up when the config has none.
  Path state_dir;
  DatabaseConfig db;
  log::Options log;
  std::string agent_token;
  std::string initial_user_password;
  Policy policy;
};

/// Throws an `Error` that names the file, line and key at fault.
Config read_config(const Setting& document);

}  // namespace tbhub::master
