#include "master/proxy/router.hpp"

#include "common/metrics/metrics.hpp"
#include "common/protocol/enrolment.hpp"
#include "common/protocol/feed.hpp"
#include "common/protocol/link.hpp"
#include "master/cluster/encryption.hpp"

namespace tbhub::master {
namespace {

constexpr Duration kMaxStaleHold = 1s;

bool is_for_agents(std::string_view path) {
  return path == protocol::kAuthorityPath || path == protocol::kProofPath || path == protocol::kLinkPath ||
         path == protocol::kFeedPath || path == protocol::kVisibilityPath || path == protocol::kBatchPath;
}

void count_proxied(int status, Duration taken) {
  const auto counter = [](const char* code) {
    return metrics::Counter("proxy_requests_total", "Requests to boards.", {"code", code});
  };
  static const std::array counters{counter("1xx"), counter("2xx"), counter("3xx"), counter("4xx"),
                                   counter("5xx")};
  static const metrics::Histogram latency("proxy_latency_seconds",
                                          "From a request to a board until the head of its response.");
  if (status == 0) return;
  counters.at(static_cast<std::size_t>(std::clamp(status / 100, 1, 5) - 1)).add();
  latency.observe(taken);
}

}  // namespace

Router::Router(const Config& config, const Site& site, const LeaderState& leader_state,
               const Authority& authority, Links& links, Forwarder& forwarder, Proxy& proxy,
               Dispatcher& dispatcher)
    : config_(config),
      site_(site),
      leader_state_(leader_state),
      authority_(authority),
      links_(links),
      forwarder_(forwarder),
      proxy_(proxy),
      dispatcher_(dispatcher) {
  count_proxied(0, {});  // This makes the series begin at zero.
}

http::Action Router::answer(http::Request& request) {
  try {
    http::Action action = route(request);
    if (auto* response = std::get_if<http::Response>(&action)) return forwarder_.marked(std::move(*response));
    if (auto* handle = std::get_if<http::Handle>(&action)) {
      handle->run = [this, run = std::move(handle->run)](http::Request whole, const http::Respond& respond) {
        run(std::move(whole),
            [this, respond](http::Response response) { respond(forwarder_.marked(std::move(response))); });
      };
    }
    return action;
  } catch (const Error& error) {
    return forwarder_.marked(http::error_response(error));
  }
}

http::Action Router::answer_agent(http::Request& request) {
  if (!is_for_agents(request.path()) || !site_.label_of(request).empty())
    throw Error(Code::NotFound, "the tunnel leads only to the routes for agents");
  return answer(request);
}

http::Action Router::route(http::Request& request) {
  // The master that the viewer came to does the counting.
  if (Forwarder::is_from_peer(request)) request.observer = [](int /*status*/, Duration /*taken*/) {};
  if (!forwarder_.receive(request))
    return http::untouched(Error(Code::Unavailable, "this master does not lead; try again shortly"));
  http::apply_forwarded_headers(request, config_.trusted_proxies);
  if (request.is_exposed) {
    if (std::optional<http::Response> answer = refuse_plain_http(request, config_, site_))
      return std::move(*answer);
  }
  const std::string label = site_.label_of(request);
  if (label.empty()) site_.strip_path_prefix(request);
  const std::string_view path = label.empty() ? request.path() : "";
  if (path == "/healthz" || path == "/readyz" || path == "/metrics" || path == protocol::kAuthorityPath)
    return dispatcher_.route(request);
  if (path == protocol::kTunnelPath)
    return http::OpenTunnel{authority_.for_agents(),
                            [this](http::Request& inner) { return answer_agent(inner); }};
  if (request.observer == nullptr && (label.empty() ? Proxy::serves(request.target) : label != kStaticLabel))
    request.observer = count_proxied;
  // Right after a pause, this master could let in somebody who has lost access meanwhile, so it catches up
  // first.
  if (leader_state_.may_be_stale(request.received_at) && now() < request.received_at + kMaxStaleHold)
    return http::Hold{now() + 10ms};
  if (leader_state_.epoch() == 0) {
    if (forwarder_.may_serve_directly()) {
      if (std::optional<http::Relay> relay = proxy_.route_directly(request, label)) return std::move(*relay);
    }
    // A board changes nothing, so any request to one may be sent again.
    const bool is_for_board = !label.empty() || Proxy::serves(request.target);
    const Failover failover = is_for_board ? Failover::Retry : dispatcher_.failover_of(request);
    if (std::optional<http::Action> action = forwarder_.route(request, failover)) return std::move(*action);
  }
  if (label.empty())
    return Proxy::serves(request.target) ? proxy_.route_at_master(request) : route_to_master(request);
  if (request.target.starts_with(kSharedAssetPath)) return dispatcher_.route(request);
  if (label != kStaticLabel) return proxy_.route_at_own_host(request, label);
  if (request.target.starts_with("/static/")) return dispatcher_.route(request);
  throw Error(Code::NotFound, "this host serves only the files that boards share");
}

http::Action Router::route_to_master(http::Request& request) {
  if (request.method == "GET" && request.path() == protocol::kLinkPath) return links_.accept(request);
  if (request.method == "GET" && request.path() == protocol::kProofPath) return links_.prove(request);
  return dispatcher_.route(request);
}

}  // namespace tbhub::master
