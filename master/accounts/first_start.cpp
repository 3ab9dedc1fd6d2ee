#include "master/accounts/first_start.hpp"

#include "common/base/crypto.hpp"
#include "master/config/secrets.hpp"

namespace tbhub::master {

void create_initial_accounts(const Config& config, Accounts& accounts) {
  try {
    if (accounts.organisation()->users.empty()) {
      const std::string password = secret_or_generated(
          config.initial_user_password, config.state_dir / "admin-password", "initial_user_password");
      require_long_enough(password, "security.initial_user_password");
      accounts.add_user({.name = std::string(kAdminName),
                         .admin = true,
                         .password_hash = hash_password(prehash(password))});
    }
    for (const GroupRule& rule : config.oidc.groups) {
      if (accounts.organisation()->workspace_named(rule.workspace) == nullptr)
        accounts.save_workspace({.name = rule.workspace});
    }
  } catch (const Error& error) {
    if (error.code() != Code::AlreadyExists) throw;
    log::debug("another master is starting too: {}", error.what());
  }
}

}  // namespace tbhub::master
