#include "common/http/forwarded.hpp"

#include <boost/asio/ip/address_v4.hpp>
#include <boost/asio/ip/network_v6.hpp>

namespace tbhub::http {
namespace {

namespace ip = boost::asio::ip;

constexpr std::int64_t kIpv4Bits = 32;
constexpr std::int64_t kIpv6Bits = 128;

/// Maps an IPv4 address into IPv6, so that one kind of network serves both.
std::optional<ip::address_v6> parse_ip(std::string_view text) {
  boost::system::error_code error;
  // Asio would take any text after a `%` for the name of an interface.
  if (contains(text, '%')) return std::nullopt;
  const ip::address_v6 address = contains(text, ':')
                                     ? ip::make_address_v6(text, error)
                                     : ip::make_address_v6(ip::v4_mapped, ip::make_address_v4(text, error));
  return error ? std::nullopt : std::optional(address);
}

/// Removes all headers of that name, and returns their items.
Strings take_list(Headers& headers, std::string_view name) {
  Strings items;
  for (const Header& header : headers) {
    if (!is_named(header, name)) continue;
    for (const std::string_view item : split(header.value, ',')) items.emplace_back(trim(item));
  }
  headers.remove(name);
  return items;
}

}  // namespace

std::optional<Network> Network::parse(std::string_view text) {
  const std::string_view address = text.substr(0, text.find('/'));
  const std::optional<ip::address_v6> parsed = parse_ip(address);
  const std::int64_t most = tbhub::contains(address, ':') ? kIpv6Bits : kIpv4Bits;
  const std::optional<std::int64_t> bits =
      address == text ? most : parse_integer(text.substr(address.size() + 1));
  if (!parsed || !bits || *bits < 0 || *bits > most) return std::nullopt;
  Network network;
  network.prefix_length_ = static_cast<std::uint16_t>(kIpv6Bits - most + *bits);
  network.prefix_ = ip::network_v6(*parsed, network.prefix_length_).network().to_bytes();
  return network;
}

bool Network::contains(std::string_view address) const {
  const std::optional<ip::address_v6> parsed = parse_ip(address);
  return parsed && ip::network_v6(*parsed, prefix_length_).network().to_bytes() == prefix_;
}

bool is_in_any(std::string_view address, const std::vector<Network>& networks) {
  return std::ranges::any_of(networks,
                             [address](const Network& network) { return network.contains(address); });
}

std::string rate_limit_key(const std::string& address) {
  const std::optional<ip::address_v6> parsed = parse_ip(address);
  if (!parsed || parsed->is_v4_mapped()) return address;
  return ip::network_v6(*parsed, 64).canonical().to_string();
}

void apply_forwarded_headers(Request& request, const std::vector<Network>& proxies) {
  request.is_forwarded =
      request.is_forwarded || std::ranges::any_of(request.headers, [](const Header& header) {
        return is_named(header, "X-Forwarded-For") || is_named(header, "X-Forwarded-Proto") ||
               is_named(header, "Forwarded") || is_named(header, "X-Real-IP") || is_named(header, "Via");
      });
  if (!is_in_any(request.peer_address, proxies)) return;
  // Each proxy appends its client's address. Entries before the last untrusted address may be forged, so the
  // walk from the end stops there.
  for (Strings hops = take_list(request.headers, "X-Forwarded-For"); !hops.empty(); hops.pop_back()) {
    if (!is_in_any(request.peer_address, proxies) || !parse_ip(hops.back())) break;
    request.peer_address = hops.back();
  }
  if (const Strings schemes = take_list(request.headers, "X-Forwarded-Proto"); !schemes.empty())
    request.secure = equal_ignoring_case(schemes.back(), "https");
  if (const Strings hosts = take_list(request.headers, "X-Forwarded-Host"); !hosts.empty())
    request.headers.set("Host", hosts.back());
}

}  // namespace tbhub::http
