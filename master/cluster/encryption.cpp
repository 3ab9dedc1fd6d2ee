#include "master/cluster/encryption.hpp"

#include <ifaddrs.h>
#include <netdb.h>

#include <set>

#include "common/base/process.hpp"
#include "common/protocol/enrolment.hpp"
#include "common/protocol/link.hpp"

namespace tbhub::master {
namespace {

constexpr int kUpgradeRequired = 426;

std::string full_host_name() {
  const addrinfo wanted{.ai_flags = AI_CANONNAME};
  addrinfo* found = nullptr;
  if (getaddrinfo(host_name().c_str(), nullptr, &wanted, &found) != 0) return "";
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owned(found, freeaddrinfo);
  return found->ai_canonname;
}

Strings own_addresses() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) throw_errno("cannot list this machine's addresses");
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owned(first, freeifaddrs);
  Strings addresses;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    std::array<char, NI_MAXHOST> text{};
    // An address with a zone is link-local, and each container adds another.
    if (entry->ifa_addr != nullptr &&
        getnameinfo(entry->ifa_addr, sizeof(sockaddr_in6), text.data(), text.size(), nullptr, 0,
                    NI_NUMERICHOST) == 0 &&
        !contains(std::string_view(text.data()), '%'))
      addresses.emplace_back(text.data());
  }
  return addresses;
}

/// Returns every known name by which users or jobs may call the master.
Strings hosts_of(const Config& config) {
  std::set<std::string> hosts{"localhost", "127.0.0.1", "::1", "host.docker.internal",
                              config.advertised_host};
  if (!http::is_loopback(config.listen.host)) {
    hosts.insert({host_name(), full_host_name()});
    std::ranges::move(own_addresses(), std::inserter(hosts, hosts.end()));
  }
  const SiteConfig& site = config.site;
  if (!site.external_url.empty()) hosts.insert(http::parse_url(site.external_url).address.host);
  if (!site.board_domain.empty()) hosts.insert("*." + std::string(http::host_of(site.board_domain)));
  return {hosts.begin(), hosts.end()};
}

bool is_open_to_plain_http(const http::Request& request, const Config& config) {
  const std::string_view path = request.path();
  if (path == "/metrics") return http::is_in_any(request.peer_address, config.metrics_networks);
  // The link itself refuses plain HTTP, after it has noted an agent that awaits its upgrade.
  return path == "/healthz" || path == "/readyz" || path == protocol::kAuthorityPath ||
         path == protocol::kTunnelPath || path == protocol::kLinkPath;
}

}  // namespace

http::Encryption encryption_of(const Config& config, const Authority& authority) {
  return {config.tls_cert.empty() ? authority.for_users(hosts_of(config))
                                  : http::Certificate::from_files(config.tls_cert, config.tls_key),
          [&config](const std::string& address) {
            return config.allows_plain_http || http::is_loopback(address) ||
                   http::is_in_any(address, config.trusted_proxies);
          }};
}

std::optional<http::Response> refuse_plain_http(const http::Request& request, const Config& config,
                                                const Site& site) {
  if (is_open_to_plain_http(request, config) && site.label_of(request).empty()) return std::nullopt;
  const std::string_view host = request.headers.get("Host");
  // Behind a proxy that ends TLS, a redirect would come back here for ever. Without a port in the address,
  // https would lead to another port.
  if (request.is_navigation() && !request.is_forwarded && http::host_of(host) != host &&
      request.target.starts_with('/'))
    return http::redirect(307, fmt::format("https://{}{}", host, request.target));
  http::Response refusal =
      http::error_response(Error(Code::FailedPrecondition,
                                 "this master takes plain HTTP only from its own machine, and this came from "
                                 "{}. Use https:// on the same "
                                 "port; `tbhub login` trusts its certificate for you, and other programs can "
                                 "get it at {}. An operator can "
                                 "list a proxy in proxy.trusted_proxies, or set security.allow_plain_http",
                                 request.peer_address, protocol::kAuthorityPath),
                           kUpgradeRequired);
  refusal.headers.add("Upgrade", "TLS/1.2, HTTP/1.1");
  return refusal;
}

}  // namespace tbhub::master
