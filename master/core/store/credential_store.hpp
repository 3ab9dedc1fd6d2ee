#pragma once

#include "master/core/model/credential.hpp"
#include "master/core/store/database.hpp"

namespace tbhub::master {

class CredentialStore {
 public:
  explicit CredentialStore(ConnectionPool& pool) : pool_(pool) {}

  /// Those that have not expired: all, or those with these digests.
  std::vector<Credential> load(const Strings& digests);
  /// Returns its ID.
  std::int64_t add(const Credential& credential);

  // These return the digests of what they deleted. What stood for those goes with them.
  Strings remove(const std::string& digest);
  /// Of the user's that have the same kind and parent, all but the `kept` that last longest.
  Strings remove_surplus(const Credential& like, int kept);
  Strings remove_of_user(int user_id, const std::vector<Credential::Kind>& kinds,
                         const std::string& kept_digest);
  void remove_expired();

 private:
  ConnectionPool& pool_;
};

/// Logins of terminals, which a person confirms in a browser. Those that have expired do not count.
class DeviceLoginStore {
 public:
  explicit DeviceLoginStore(ConnectionPool& pool) : pool_(pool) {}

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
