#include "common/http/forwarded.hpp"

#include <arpa/inet.h>

#include <cstring>

#include "common/base/crypto.hpp"

namespace tbhub::http {
namespace {

using Bytes = std::array<std::uint8_t, 16>;
constexpr std::size_t kBits = 128;
constexpr std::size_t kMappedBits = 96;

std::optional<Bytes> bytes_of(std::string_view address) {
  const std::string text = (contains(address, ':') ? "" : "::ffff:") + std::string(address);
  Bytes bytes{};
  return inet_pton(AF_INET6, text.c_str(), bytes.data()) == 1 ? std::optional(bytes) : std::nullopt;
}

/// The items of all headers of that name, which are removed.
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
  const std::optional<Bytes> bytes = bytes_of(address);
  const auto most = static_cast<std::int64_t>(tbhub::contains(address, ':') ? kBits : kBits - kMappedBits);
  const std::optional<std::int64_t> bits =
      address == text ? most : parse_integer(text.substr(address.size() + 1));
  if (!bytes || !bits || *bits < 0 || *bits > most) return std::nullopt;
  Network network;
  network.bytes_ = *bytes;
  network.bits_ = kBits - static_cast<std::size_t>(most - *bits);
  return network;
}

bool Network::contains(std::string_view address) const {
  const std::optional<Bytes> other = bytes_of(address);
  const std::size_t whole = bits_ / 8;
  return other && std::memcmp(other->data(), bytes_.data(), whole) == 0 &&
         (bits_ % 8 == 0 || (other->at(whole) ^ bytes_.at(whole)) >> (8 - bits_ % 8) == 0);
}

bool is_in_any(std::string_view address, const std::vector<Network>& networks) {
  return std::ranges::any_of(networks,
                             [address](const Network& network) { return network.contains(address); });
}

std::string party_of(const std::string& address) {
  const std::optional<Bytes> bytes = bytes_of(address);
  if (!bytes || !contains(address, ':') || contains(address, '.')) return address;
  return hex({reinterpret_cast<const char*>(bytes->data()), 8});
}

void believe_forwarded(Request& request, const std::vector<Network>& proxies) {
  request.is_forwarded =
      request.is_forwarded || std::ranges::any_of(request.headers, [](const Header& header) {
        return is_named(header, "X-Forwarded-For") || is_named(header, "X-Forwarded-Proto") ||
               is_named(header, "Forwarded") || is_named(header, "X-Real-IP") || is_named(header, "Via");
      });
  if (!is_in_any(request.peer_address, proxies)) return;
  // Each proxy appends whom it heard from, so what stands before the first stranger is that stranger's own
  // claim.
  for (Strings hops = take_list(request.headers, "X-Forwarded-For"); !hops.empty(); hops.pop_back()) {
    if (!is_in_any(request.peer_address, proxies) || !bytes_of(hops.back())) break;
    request.peer_address = hops.back();
  }
  if (const Strings schemes = take_list(request.headers, "X-Forwarded-Proto"); !schemes.empty())
    request.secure = equal_ignoring_case(schemes.back(), "https");
  if (const Strings hosts = take_list(request.headers, "X-Forwarded-Host"); !hosts.empty())
    request.headers.set("Host", hosts.back());
}

}  // namespace tbhub::http
