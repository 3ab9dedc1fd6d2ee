#include "master/proxy/forwarder.hpp"

#include "common/base/crypto.hpp"
#include "master/proxy/visit.hpp"

namespace tbhub::master {
namespace {

constexpr std::string_view kSecretHeader = "Tbhub-Peer-Secret";
/// The client's scheme and address.
constexpr std::string_view kClientHeader = "Tbhub-Peer-Client";
/// Enough for the slowest change of leader.
constexpr Duration kLeaderWait = 15s;
constexpr Duration kSuccessorWait = 1500ms;
constexpr Duration kLookAgainInterval = 25ms;

bool is_launch(const http::Request& request) {
  return request.method == "POST" && request.path() == "/api/v1/tensorboards";
}

/// Whether doing it twice comes to the same as doing it once.
bool is_repeatable(const http::Request& request) {
  constexpr std::string_view kActions =
      "kill restart set_priority enable disable login tickets metrics progress metadata checkpoints "
      "agent-feed";
  const std::string_view path = request.path();
  if (request.method != "POST")
    return request.method == "GET" || request.method == "HEAD" || request.method == "PUT";
  const bool is_for_board =
      path.starts_with(kProxyPrefix) || path.starts_with("/data/") || path.starts_with("/experiment/");
  return is_for_board || is_launch(request) || contains(split(kActions, ' '), name_of(path));
}

}  // namespace

bool Forwarder::receive(http::Request& request) const {
  const std::string_view secret = request.headers.get(kSecretHeader);
  if (secret.empty()) return true;
  // Never passed on again, so two masters cannot send it back and forth.
  if (!secrets_equal(secret, secret_) || standing_.epoch() == 0) return false;
  const std::string_view client = request.headers.get(kClientHeader);
  request.secure = client.starts_with("https ");
  request.peer_address = client.substr(client.find(' ') + 1);
  request.headers.remove(kSecretHeader);
  request.headers.remove(kClientHeader);
  return true;
}

std::optional<http::Action> Forwarder::route(http::Request& request) const {
  const Time time = now();
  const bool has_database = standing_.has_database();
  const std::shared_ptr<const Peer> leader = standing_.leader();
  // Without the database, no new leader would be heard of.
  if (!has_database && (!leader || request.failed_at)) return std::nullopt;
  if (leader && time < request.failed_at.value_or(time) + kLeaderWait) return relay_to(leader, request);
  if (resigned_at_.load() < time - kSuccessorWait) throw master_busy();
  if (time < request.failed_at.value_or(request.received_at) + kLeaderWait)
    return http::Hold{time + kLookAgainInterval};
  return std::nullopt;
}

http::Relay Forwarder::relay_to(const std::shared_ptr<const Peer>& leader, http::Request& request) const {
  if (is_launch(request) && request.headers.get(kIdempotencyHeader).empty())
    request.headers.add(kIdempotencyHeader, random_uuid());
  http::Retry retry{request.target, request.headers, is_repeatable(request), [this, leader, began = now()] {
                      const std::shared_ptr<const Peer> latest = standing_.leader();
                      // Without the database, only a request's age can tell of a leader that is cut off.
                      return !latest || latest->secret != leader->secret ||
                             (!standing_.has_database() && now() - began > kSuccessorWait);
                    }};
  request.headers.set(kSecretHeader, leader->secret);
  request.headers.set(kClientHeader,
                      fmt::format("{} {}", request.secure ? "https" : "http", request.peer_address));
  return {.upstream = std::make_shared<http::Upstream>(
              http::Upstream{.address = {.host = leader->host,
                                         .port = leader->port,
                                         .tls = !leader->fingerprint.empty(),
                                         .trust = {.fingerprint = leader->fingerprint}}}),
          .retry = std::move(retry),
          .to_peer = true};
}

}  // namespace tbhub::master
