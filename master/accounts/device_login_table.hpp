#pragma once

#include "master/core/database/connection.hpp"
#include "master/core/model/credential.hpp"

namespace tbhub::master {

/// Logins of terminals, which a person confirms in a browser. Expired logins are ignored.
class DeviceLoginTable {
 public:
  explicit DeviceLoginTable(ConnectionPool& pool) : pool_(pool) {}

  void add(const std::string& device_digest, const std::string& user_code, const std::string& address,
           Time expires_at);
  /// Returns the terminal's address, or nothing if no terminal waits with that code.
  std::optional<std::string> confirm(const std::string& user_code, const Credential& with);
  /// Returns the digest of the credential that confirmed the login, once only. The digest is empty while the
  /// login waits, and absent if the login is unknown.
  std::optional<std::string> collect(const std::string& device_digest);

 private:
  ConnectionPool& pool_;
};

}  // namespace tbhub::master
