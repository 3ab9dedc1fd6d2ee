#pragma once

#include <string>

namespace tbhub::master {

struct DatabaseConfig {
  std::string host = "localhost";
  int port = 5432;
  std::string name = "tbhub";
  std::string user = "tbhub";
  std::string password;
  std::string ssl_mode = "prefer";
  std::string ssl_root_cert;
};

}  // namespace tbhub::master
