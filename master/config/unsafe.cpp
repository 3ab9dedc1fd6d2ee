#include "master/config/unsafe.hpp"

namespace tbhub::master {

std::vector<UnsafeChoice> unsafe_choices(const Config& config) {
  std::vector<UnsafeChoice> choices;
  const Policy& policy = config.policy;
  if (config.tls_cert.empty() && !http::is_loopback(config.listen.host)) {
    choices.push_back(
        {"the master speaks plain HTTP to the network, so passwords, tokens and stores' keys can be read "
         "there",
         "Set security.tls, or put a proxy with TLS in front and set listen_address to 127.0.0.1."});
  }
  if (config.site.board_domain.empty()) {
    choices.push_back({"boards share the master's origin, so a board's page can act as its viewer",
                       "Set proxy.board_domain."});
  }
  if (policy.default_account.uid == 0 || policy.default_account.user == "root") {
    choices.push_back({"security.default_task is root, so users without an account read and delete as root",
                       "Remove it, or name an account with fewer rights."});
  }
  if (const OidcConfig& oidc = config.oidc;
      oidc.adds_users && oidc.allowed_domains.empty() && oidc.required_groups.empty()) {
    choices.push_back({"oidc.auto_provision_users gives an account to everybody whom the provider knows",
                       "Set oidc.allowed_domains or oidc.required_groups."});
  }
  if (!is_on_this_machine(config.db) && contains(Strings{"disable", "allow", "prefer"}, config.db.ssl_mode)) {
    choices.push_back(
        {fmt::format("db.ssl_mode is {}, so the database's traffic may cross the network in the clear",
                     config.db.ssl_mode),
         "Remove it, unless that network is private to the two."});
  }
  if (!config.metrics_networks.empty()) {
    choices.push_back({"security.metrics_networks lets other machines read /metrics without a token",
                       "Remove it, and set security.metrics_token."});
  }
  return choices;
}

}  // namespace tbhub::master
