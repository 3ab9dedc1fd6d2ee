#pragma once

#include "master/accounts/audit_table.hpp"
#include "master/accounts/auth/callers.hpp"
#include "master/http/access_control.hpp"

namespace tbhub::master {

class AccountAccess final : public AccessControl {
 public:
  AccountAccess(const Site& site, const Accounts& accounts, const CredentialRegistry& credentials,
                ConnectionPool& database)
      : site_(site), accounts_(accounts), credentials_(credentials), audit_(database) {}

  [[nodiscard]] Caller authenticate(const http::Request& request) const override {
    return caller_of(request, site_, credentials_);
  }
  [[nodiscard]] Caller refreshed(const Caller& caller) const override {
    return credentials_.refreshed(caller);
  }
  [[nodiscard]] OrganisationPtr organisation() const override { return accounts_.organisation(); }
  void record(const AuditEntry& entry) override { audit_.add(entry); }

 private:
  const Site& site_;
  const Accounts& accounts_;
  const CredentialRegistry& credentials_;
  AuditTable audit_;
};

}  // namespace tbhub::master
