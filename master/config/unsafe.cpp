#include "master/config/unsafe.hpp"

namespace tbhub::master {
namespace {

constexpr std::size_t kLeastTokenBytes = 16;

}  // namespace

std::vector<UnsafeChoice> unsafe_choices(const Config& config) {
  std::vector<UnsafeChoice> choices;
  const Policy& policy = config.policy;
  if (config.allows_plain_http) {
    choices.push_back({"security.allow_plain_http lets passwords and tokens cross the network in the clear",
                       "Remove it, unless only trusted programs can reach the master's port."});
  }
  if (const std::string& url = config.site.external_url;
      url.starts_with("http://") && !http::is_loopback(http::parse_url(url).address.host)) {
    choices.push_back({"external_url begins with http://, so links lead users to a connection without TLS",
                       "Begin it with https://."});
  }
  if (!config.agent_token.empty() && config.agent_token.size() < kLeastTokenBytes) {
    choices.push_back(
        {"security.agent_token is short enough to be guessed, which lets a stranger pose as an agent, "
         "or as the master to a new one",
         fmt::format("Give at least {} random characters.", kLeastTokenBytes)});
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

void warn_of_gaps(const Config& config) {
  if (config.policy.allowed_paths.empty())
    log::warning("security.allowed_paths is empty, so no board can be launched on a path");
  const SiteConfig& site = config.site;
  if (!site.board_domain.empty() && site.external_url.empty() &&
      !http::is_loopback(http::host_of(site.board_domain)))
    log::warning("without external_url, a bookmark of a board's own host cannot lead back to the login");
}

}  // namespace tbhub::master
