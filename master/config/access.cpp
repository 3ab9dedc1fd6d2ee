#include "master/config/access.hpp"

#include <fnmatch.h>

#include "common/base/paths.hpp"
#include "master/config/values.hpp"
#include "master/core/model/permissions.hpp"

namespace tbhub::master {
namespace {

std::string read_base_url(const Setting& setting) {
  std::string url = setting.text();
  while (url.ends_with('/')) url.pop_back();
  return url;
}

void read_external_url(const Setting& setting, SiteConfig& site) {
  const std::string url = read_base_url(setting);
  if (url.empty()) return;
  const std::size_t path_at = std::min(url.find('/', url.find("://") + 3), url.size());
  const std::string origin = lower(url.substr(0, path_at));
  site.path_prefix = url.substr(path_at);
  site.external_url = origin + site.path_prefix;
  const bool is_plain = http::percent_encode(site.path_prefix) == site.path_prefix &&
                        (site.path_prefix.empty() || normal_path(site.path_prefix) == site.path_prefix);
  if (!(origin.starts_with("http://") || origin.starts_with("https://")) || !is_plain)
    setting.fail(
        "expected a URL such as https://tbhub.example.org or https://example.org/tb, with only letters, "
        "digits, dots, dashes and underscores in its path");
  // A proxy may or may not strip the prefix, so a path that begins with it must have only one meaning.
  const Strings own_paths{"api",   "det",    "device",    "embed",   "python", "experiments", "healthz",
                          "info",  "login",  "logout",    "metrics", "oidc",   "proxy",       "readyz",
                          "share", "static", "task-logs", "ui",      "v1"};
  if (!site.path_prefix.empty() && contains(own_paths, split(site.path_prefix, '/').front()))
    setting.fail("tbhub's own paths begin like that; choose another, such as /tb");
}

std::string read_board_domain(const Setting& setting) {
  std::string domain = lower(setting.text());
  if (domain.starts_with("*.")) domain.erase(0, 2);
  const std::string_view host = http::host_of(domain);
  const bool is_name =
      host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-") == std::string::npos &&
      host.find_first_not_of("0123456789.") != std::string::npos && !host.starts_with('.') &&
      !host.ends_with('.');
  if (!domain.empty() && (!is_name || (host != domain && !parse_integer(domain.substr(host.size() + 1))))) {
    setting.fail("expected a domain name with no scheme, such as boards.example.org");
  }
  return domain;
}

std::string read_frame_ancestor(const Setting& item) {
  std::string origin = lower(read_base_url(item));
  const std::size_t host_at = origin.starts_with("https://") ? 8 : 7;
  const bool is_origin =
      (origin.starts_with("https://") || origin.starts_with("http://")) && origin.size() > host_at &&
      origin.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-:*", host_at) == std::string::npos;
  if (!is_origin)
    item.fail(
        "expected an origin with no path, such as https://notebooks.example.org or https://*.example.org");
  return origin;
}

std::vector<http::Network> read_networks(const Setting& list) {
  std::vector<http::Network> networks;
  for (const Setting& item : list.items()) {
    const std::optional<http::Network> network = http::Network::parse(item.text());
    if (!network) item.fail("expected an IP address, or a range such as 10.0.0.0/8");
    networks.push_back(*network);
  }
  return networks;
}

/// Reads conditions of which a person must meet one. An empty list is refused, as it could mean everybody or
/// nobody.
Strings read_conditions(const Setting& list) {
  Strings conditions;
  for (const Setting& item : list.not_blank().items()) conditions.push_back(item.required_text());
  if (list.present() && conditions.empty()) list.fail("name at least one, or remove the key");
  return conditions;
}

Strings read_domains(const Setting& list) {
  Strings domains = read_conditions(list);
  for (std::string& domain : domains) {
    domain = lower(trim(domain));
    if (domain.starts_with('@')) domain.erase(0, 1);
    if (domain.empty() || domain.find_first_of("@*/:, ") != std::string::npos)
      list.fail(
          fmt::format("expected a list of whole domain names, such as example.org, not {}", quote(domain)));
  }
  return domains;
}

/// Items are values, or maps that hold one under `key` beside its workspaces.
Strings read_limited(const Setting& list, std::string_view key, Limits& limits,
                     std::string (*read)(const Setting&)) {
  Strings entries;
  for (const Setting& item : list.items()) {
    if (item.is_map()) item.allow_keys({key, "workspaces"});
    const std::string entry = read(item.is_map() ? item[key] : item);
    if (contains(entries, entry) && (item.is_map() || limits.contains(entry)))
      item.fail("this is listed twice; keep one");
    entries.push_back(entry);
    read_limit(item, entry, limits);
  }
  return entries;
}

std::string read_path(const Setting& setting) {
  std::ignore = setting.required_text();
  std::string path = setting.absolute_paths().front();
  const std::size_t at = lower(path).find(kUserPlaceholder);
  if (at != std::string::npos) path.replace(at, kUserPlaceholder.size(), kUserPlaceholder);
  return path;
}

/// A board shows all that lies under its source, so a limit inside a wider entry would hold nobody back.
void require_effective_limits(const Strings& entries, const Limits& limits, const Setting& list,
                              bool are_patterns = false) {
  const auto is_for_more = [&limits](const std::string& outer, const std::string& inner) {
    if (!limits.contains(inner)) return false;
    return !limits.contains(outer) || std::ranges::any_of(limits.at(outer), [&](const std::string& name) {
      return !contains(limits.at(inner), name);
    });
  };
  for (const std::string& inner : entries) {
    for (const std::string& outer : entries) {
      const bool holds = are_patterns ? fnmatch(outer.c_str(), inner.c_str(), 0) == 0
                                      : protocol::Store{.prefix = outer}.covers(inner);
      if (inner == outer || !holds) continue;
      const bool opens_homes =
          fixed_part(inner) != inner && fixed_part(outer) == outer && !limits.contains(outer);
      if (opens_homes || is_for_more(outer, inner)) {
        list.fail(fmt::format(
            "{} lies in {}, which opens it to more people; list that one's other parts in its place",
            quote(inner), quote(outer)));
      }
    }
  }
}

}  // namespace

void read_limit(const Setting& item, const std::string& entry, Limits& limits) {
  if (item.is_map() && item["workspaces"].not_blank().present()) limits[entry] = item["workspaces"].texts();
}

void read_site(const Setting& document, Config& config) {
  const Setting tls = document["security"]["tls"];
  tls.allow_keys({"cert", "key"});
  config.tls_cert = tls["cert"].file();
  config.tls_key = tls["key"].file();
  if (config.tls_cert.empty() != config.tls_key.empty()) tls.fail("give both cert and key");

  const Setting proxy = document["proxy"];
  proxy.allow_keys({"board_domain", "trusted_proxies", "frame_ancestors"});
  read_external_url(document["external_url"], config.site);
  config.site.board_domain = read_board_domain(proxy["board_domain"]);
  for (const Setting& item : proxy["frame_ancestors"].items())
    config.site.frame_ancestors.push_back(read_frame_ancestor(item));
  config.site.has_own_certificate = config.tls_cert.empty();
  config.allows_plain_http = document["security"]["allow_plain_http"].not_blank().boolean(false);
  config.policy.isolates_boards = !config.site.board_domain.empty();
  config.trusted_proxies = read_networks(proxy["trusted_proxies"]);
  config.metrics_networks = read_networks(document["security"]["metrics_networks"]);
}

OidcConfig read_oidc(const Setting& section) {
  section.allow_keys(
      {"enabled", "provider", "idp_sso_url", "client_id", "client_secret", "client_secret_file", "ca_file",
       "scopes", "authentication_claim", "display_name_attribute_name", "groups_attribute_name",
       "auto_provision_users", "trust_unverified_email", "allowed_domains", "required_groups", "groups",
       "admin_groups"},
      {"idp_recipient_url", "scim_authentication_attribute", "always_redirect", "exclude_groups_scope"});
  if (!section["enabled"].boolean(section.present())) return {};
  std::ignore = section["idp_sso_url"].required_text();
  OidcConfig config{
      .issuer = read_base_url(section["idp_sso_url"]),
      .label = section["provider"].text("single sign-on"),
      .client_id = section["client_id"].required_text(),
      .client_secret = section.secret("client_secret"),
      .ca_file = section["ca_file"].file(),
      .scopes = section["scopes"].present() ? section["scopes"].texts() : Strings{"profile", "email"},
      .name_claim = section["authentication_claim"].text("email"),
      .display_name_claim = section["display_name_attribute_name"].text("name"),
      .groups_claim = section["groups_attribute_name"].text("groups"),
      .trusts_unverified_email = section["trust_unverified_email"].boolean(false),
      .allowed_domains = read_domains(section["allowed_domains"]),
      .required_groups = read_conditions(section["required_groups"]),
      .admin_groups = section["admin_groups"].not_blank().texts()};
  config.adds_users = section["auto_provision_users"].not_blank().boolean(!config.allowed_domains.empty() ||
                                                                          !config.required_groups.empty());
  if (!contains(config.scopes, "openid")) config.scopes.insert(config.scopes.begin(), "openid");
  http::Address provider;
  try {
    provider = http::parse_url(config.issuer).address;
  } catch (const Error& error) {
    section["idp_sso_url"].fail(error.what());
  }
  if (!provider.tls && !http::is_loopback(provider.host))
    section["idp_sso_url"].fail("it must begin with https://");
  for (const Setting& item : section["groups"].items()) {
    item.allow_keys({"group", "workspace", "role"});
    config.groups.push_back({item["group"].required_text(), item["workspace"].required_text(),
                             parse_role(item["role"].choice({"viewer", "editor", "admin"}, "viewer"))});
  }
  config.asks_for_groups = config.uses_groups() && !section["scopes"].present();
  return config;
}

void read_quotas(const Setting& section, Policy& policy) {
  section.allow_keys({"boards_per_user", "memory_per_user", "boards_per_workspace", "memory_per_workspace",
                      "jobs_per_user", "gpus_per_user", "jobs_per_workspace", "gpus_per_workspace"});
  policy.user_quota =
      read_quota(section["boards_per_user"].not_blank(), section["memory_per_user"].not_blank());
  policy.workspace_quota =
      read_quota(section["boards_per_workspace"].not_blank(), section["memory_per_workspace"].not_blank());
}

void read_grants(const Setting& document, Policy& policy) {
  const Setting security = document["security"];
  policy.allowed_paths = read_limited(security["allowed_paths"], "path", policy.path_limits, read_path);
  policy.allowed_images = read_limited(security["allowed_images"], "image", policy.image_limits,
                                       [](const Setting& image) { return image.required_text(); });
  for (const Setting& item : security["writable_paths"].items())
    policy.writable_paths.push_back(read_path(item));
  require_effective_limits(policy.allowed_paths, policy.path_limits, security["allowed_paths"]);
  require_effective_limits(policy.allowed_images, policy.image_limits, security["allowed_images"], true);

  const std::vector<Setting> items = document["stores"].items();
  Strings prefixes;
  for (std::size_t i = 0; i < items.size(); ++i)
    read_limit(items[i], prefixes.emplace_back(policy.stores[i].prefix), policy.store_limits);
  require_effective_limits(prefixes, policy.store_limits, document["stores"]);
}

}  // namespace tbhub::master
