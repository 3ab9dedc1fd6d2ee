#pragma once

#include "master/core/database/connection.hpp"
#include "master/core/model/credential.hpp"

namespace tbhub::master {

class CredentialTable {
 public:
  explicit CredentialTable(ConnectionPool& pool) : pool_(pool) {}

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

}  // namespace tbhub::master
