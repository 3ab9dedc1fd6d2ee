#pragma once

#include "master/core/database/connection.hpp"
#include "master/core/model/credential.hpp"

namespace tbhub::master {

/// Logins of terminals, which a person confirms in a browser. Those that have expired do not count.
class DeviceLoginTable {
 public:
  explicit DeviceLoginTable(ConnectionPool& pool) : pool_(pool) {}

  void add(const std::string& device_digest, const std::string& user_code, const std::string& address,
           Time expires_at);
  /// Returns the terminal's address, or nothing if no terminal waits with that code.
  std::optional<std::string> confirm(const std::string& user_code, const Credential& with);
  /// The digest of the credential that confirmed it, once only; empty while it waits; nothing if it is
  /// unknown.
  std::optional<std::string> collect(const std::string& device_digest);

 private:
  ConnectionPool& pool_;
};

}  // namespace tbhub::master
