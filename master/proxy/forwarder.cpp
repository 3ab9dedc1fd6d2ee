#include "master/proxy/forwarder.hpp"

#include "common/base/crypto.hpp"
#include "common/base/log.hpp"
#include "common/base/pause.hpp"
#include "common/base/thread.hpp"
#include "common/http/client.hpp"
#include "master/http/replies.hpp"

namespace tbhub::master {
namespace {

constexpr std::string_view kSecretHeader = "Tbhub-Peer-Secret";
/// The client's scheme and address.
constexpr std::string_view kClientHeader = "Tbhub-Peer-Client";
/// This wait covers the slowest change of leader.
constexpr Duration kLeaderWait = 15s;
constexpr Duration kSuccessorWait = 1500ms;
constexpr Duration kHoldInterval = 25ms;

constexpr Duration kProbeInterval = 500ms;
constexpr Duration kProbeTimeout = 2s;

http::Address address_of(const Peer& peer) {
  return {.host = peer.host,
          .port = peer.port,
          .tls = !peer.fingerprint.empty(),
          .trust = {.fingerprint = peer.fingerprint}};
}

/// Returns what went wrong, or nothing if the leader answers as the leader.
std::string probe_leader(const Peer& leader, const std::stop_token& stop) {
  try {
    const http::Request probe{.target = "/healthz", .headers = {{std::string(kSecretHeader), leader.secret}}};
    const bool leads = http::fetch(address_of(leader), probe, {kProbeTimeout, stop}).status == 200;
    return leads ? "" : fmt::format("what answers at {} is not the leader", address_of(leader).url());
  } catch (const Error& error) {
    return error.what();
  }
}

bool is_for_peers(const http::Header& header) {
  return http::is_named(header, kSecretHeader) || http::is_named(header, kClientHeader);
}

}  // namespace

Forwarder::Forwarder(const LeaderState& leader_state, std::string own_secret)
    : leader_state_(leader_state),
      secret_(std::move(own_secret)),
      watcher_(start_loop("the probe of the leader",
                          [this](const std::stop_token& stop) { watch_leader(stop); })) {}

void Forwarder::watch_leader(const std::stop_token& stop) {
  std::shared_ptr<const Peer> watched;
  for (Time healthy_at; pause(stop, kProbeInterval);) {
    const std::shared_ptr<const Peer> leader = leader_state_.leader();
    const std::string failure = leader ? probe_leader(*leader, stop) : "";
    reaches_leader_ = leader && failure.empty();
    if (std::exchange(watched, leader) != leader || failure.empty() || !leader_state_.has_database())
      healthy_at = now();
    // A leader that had died would have been replaced by now.
    const bool is_leader_unreachable = now() - healthy_at > kLeaseTime + kBeatInterval;
    if (!is_leader_unreachable_.exchange(is_leader_unreachable) && is_leader_unreachable)
      log::error("cannot reach the leading master: {}; if that is the wrong address, set its advertised_host",
                 failure);
  }
}

http::Response Forwarder::marked(http::Response response) const {
  if (response.status == 503 && (leader_state_.epoch() == 0 || !leader_state_.has_database()))
    response.headers.add(http::kUnsettledHeader, "true");
  return response;
}

bool Forwarder::is_from_peer(const http::Request& request) {
  return !request.headers.get(kSecretHeader).empty();
}

bool Forwarder::receive(http::Request& request) const {
  const std::string_view secret = request.headers.get(kSecretHeader);
  if (secret.empty()) return true;
  // A forwarded request is never forwarded again, so two masters cannot send it back and forth.
  if (!secrets_equal(secret, secret_) || leader_state_.epoch() == 0) return false;
  const std::string_view client = request.headers.get(kClientHeader);
  request.secure = client.starts_with("https ");
  request.peer_address = client.substr(client.find(' ') + 1);
  request.headers.remove(kSecretHeader);
  request.headers.remove(kClientHeader);
  return true;
}

std::optional<http::Action> Forwarder::route(http::Request& request, Failover failover) const {
  const Time time = now();
  const std::shared_ptr<const Peer> leader = leader_state_.leader();
  // Without the database, this master would never hear of a new leader.
  if (leader_state_.has_database() ? leader && is_leader_unreachable_ : !reaches_leader_) return std::nullopt;
  if (leader && time < request.failed_at.value_or(time) + kLeaderWait)
    return relay_to(leader, request, failover);
  if (resigned_at_.load() < time - kSuccessorWait) throw master_busy();
  if (time < request.failed_at.value_or(request.received_at) + kLeaderWait)
    return http::Hold{time + kHoldInterval};
  return std::nullopt;
}

http::Relay Forwarder::relay_to(const std::shared_ptr<const Peer>& leader, http::Request& request,
                                Failover failover) const {
  if (failover == Failover::RetryWithKey && request.headers.get(kIdempotencyHeader).empty())
    request.headers.add(kIdempotencyHeader, random_uuid());
  http::Retry retry{failover != Failover::Fail, [this, leader] {
                      const std::shared_ptr<const Peer> latest = leader_state_.leader();
                      return !latest || latest->secret != leader->secret || is_leader_unreachable_ ||
                             (!leader_state_.has_database() && !reaches_leader_);
                    }};
  // A trusted proxy's own headers have been taken off.
  std::string added;
  if (request.is_forwarded) http::append_header(added, "Via", "1.1 proxy");
  http::append_header(added, kSecretHeader, leader->secret);
  http::append_header(added, kClientHeader,
                      fmt::format("{} {}", request.secure ? "https" : "http", request.peer_address));
  return {.upstream = std::make_shared<http::Upstream>(http::Upstream{address_of(*leader)}),
          .is_withheld = is_for_peers,
          .added_headers = std::move(added),
          .retry = std::move(retry),
          .to_peer = true};
}

}  // namespace tbhub::master
