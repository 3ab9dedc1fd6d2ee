#pragma once

#include "master/accounts/auth/credential_registry.hpp"
#include "master/accounts/oidc.hpp"
#include "master/accounts/throttle.hpp"
#include "master/http/route.hpp"

namespace tbhub::master {

struct AccountServices {
  Accounts& accounts;
  CredentialRegistry& credentials;
  LoginThrottles& throttles;
  IdentityProvider& provider;
  ConnectionPool& database;
  const OidcConfig& oidc;
  Duration max_token_lifetime;
};

// Each file ends with the routes of its handlers.
RouteTable<AccountServices> session_routes();
RouteTable<AccountServices> device_login_routes();
RouteTable<AccountServices> token_routes();
RouteTable<AccountServices> user_routes();
RouteTable<AccountServices> workspace_routes();
RouteTable<AccountServices> quota_routes();
RouteTable<AccountServices> audit_routes();
RouteTable<AccountServices> sign_on_routes();

inline RouteTable<AccountServices> account_routes() {
  return joined({session_routes(), device_login_routes(), token_routes(), user_routes(), workspace_routes(),
                 quota_routes(), audit_routes(), sign_on_routes()});
}

}  // namespace tbhub::master
