#pragma once

#include <functional>
#include <stop_token>

#include "common/http/channel.hpp"
#include "common/http/message.hpp"
#include "common/http/url.hpp"

/// Both calls block, and throw an `Error` with `Code::Unavailable` if the server cannot be reached.
namespace tbhub::http {

/// The failure when a server's certificate is not one that the address trusts.
class UntrustedCertificate : public Error {
 public:
  using Error::Error;
};

struct FetchOptions {
  /// The timeout covers the whole exchange. Zero means no limit.
  Duration timeout = 30s;
  std::stop_token stop;
  /// Takes a successful response's body as it arrives, in place of `Response::body`.
  std::function<void(std::string_view)> on_body;
  std::size_t max_body_bytes = 256 * kMiB;
  /// The longest time in which nothing may arrive. Zero means no limit.
  Duration silence_timeout{};
};

Response fetch(const Address& address, const Request& request, const FetchOptions& options = {});

/// Opens a WebSocket and serves it until it closes. A refusal is thrown as the server's own error.
void dial_channel(const Address& address, const Request& request, const ChannelEvents& events,
                  const std::stop_token& stop);

/// Throws the error for a server that cannot be reached. If the address's tunnel has failed, the error gives
/// the tunnel's cause.
[[noreturn]] void throw_unreachable(const Address& address, std::string_view cause,
                                    bool is_untrusted = false);

}  // namespace tbhub::http
