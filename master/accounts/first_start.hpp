#pragma once

#include "master/accounts/auth/accounts.hpp"
#include "master/config/config.hpp"

namespace tbhub::master {

/// Creates the first admin, and the workspaces that the identity provider's groups lead to, if they are
/// missing.
void create_initial_accounts(const Config& config, Accounts& accounts);

}  // namespace tbhub::master
