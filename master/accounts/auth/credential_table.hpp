#pragma once

#include "master/core/database/connection.hpp"
#include "master/core/model/credential.hpp"

namespace tbhub::master {

class CredentialTable {
 public:
  explicit CredentialTable(ConnectionPool& pool) : pool_(pool) {}

  /// Loads the unexpired credentials with these digests. No digests means all.
  std::vector<Credential> load(const Strings& digests);
  /// Returns the new row's ID.
  std::int64_t add(const Credential& credential);

  // Each removal returns the digests that it deleted. The database deletes their children too.
  Strings remove(const std::string& digest);
  /// Among the user's credentials of the same kind and parent, removes all but the `kept` that last longest.
  Strings remove_surplus(const Credential& like, int kept);
  Strings remove_of_user(int user_id, const std::vector<Credential::Kind>& kinds,
                         const std::string& kept_digest);
  void remove_expired();

 private:
  ConnectionPool& pool_;
};

}  // namespace tbhub::master
