#pragma once

#include <array>

#include "common/http/message.hpp"

namespace tbhub::http {

/// An IP address, or a range such as `10.0.0.0/8`.
class Network {
 public:
  static std::optional<Network> parse(std::string_view text);
  [[nodiscard]] bool contains(std::string_view address) const;

 private:
  /// An IPv4 network is kept in its IPv4-mapped IPv6 form.
  std::array<std::uint8_t, 16> prefix_{};
  std::uint16_t prefix_length_ = 0;
};

bool is_in_any(std::string_view address, const std::vector<Network>& networks);

/// Returns what one client probably has to itself, for rate limits: an IPv4 address, or the /64 of an IPv6
/// address.
std::string rate_limit_key(const std::string& address);

/// If the request comes from one of the proxies, takes the client's address, scheme and host from its
/// headers. A second call changes nothing.
void apply_forwarded_headers(Request& request, const std::vector<Network>& proxies);

}  // namespace tbhub::http
