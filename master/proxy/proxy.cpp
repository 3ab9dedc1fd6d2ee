#include "master/proxy/proxy.hpp"

#include "master/proxy/viewer.hpp"
#include "master/web/pages.hpp"

namespace tbhub::master {
namespace {

constexpr std::string_view kPrefix = "/proxy/";
constexpr std::string_view kFontPrefix = "/font-roboto/";
/// Most boards start within this, and then nobody needs to see a progress page.
constexpr Duration kNavigationHoldLimit = 1s;
/// Short, as a browser has only six connections for all its tabs.
constexpr Duration kHeartbeatHoldLimit = 400ms;
constexpr Duration kHoldLimit = 120s;
/// Within a board. The launcher puts the second into TensorBoard's page.
constexpr std::string_view kHeartbeatPath = "/_tbhub/heartbeat";
constexpr std::string_view kAssetPrefix = "/_tbhub/assets/";
constexpr std::size_t kMaxPageBytes = 4 * kMiB;
constexpr int kMaxAssetsUnderWay = 8;

bool is_page(std::string_view inner) { return inner == "/" || inner == "/index.html"; }

/// The `/proxy/ID` at the front of a path.
std::string_view board_prefix(std::string_view path) {
  return path.substr(0, path.find_first_of("/?", kPrefix.size()));
}

/// TensorBoard asks for its fonts at the root of the site, whatever its own path.
http::Response redirect_font(const http::Request& request) {
  const std::string_view referer = request.headers.get("Referer");
  const std::size_t start = referer.find(kPrefix);
  if (start == std::string_view::npos) throw Error(Code::NotFound, "fonts are served only to a board's page");
  return http::redirect(307, std::string(board_prefix(referer.substr(start))) + request.target);
}

http::Relay relay_to(const BoardView& board, http::Request& request) {
  std::string prefix(board_prefix(request.target));
  request.target.erase(0, prefix.size());
  // A board runs code that its owner chose, so it never sees a viewer's credentials.
  request.headers.remove("Authorization");
  request.remove_cookie(kSessionCookie);
  request.headers.remove("Forwarded");
  request.headers.set("X-Forwarded-For", request.peer_address);
  request.headers.set(protocol::kAllocationHeader, board.allocation_id);
  request.headers.set(protocol::kGatewaySecretHeader, board.gateway_secret);
  return {.upstream = board.gateway, .location_prefix = std::move(prefix), .activity = board.activity};
}

http::Response ended(const Board& board, const http::Request& request) {
  if (request.is_navigation()) return web::ended_page(board);
  return http::error_response(
      Error(Code::FailedPrecondition, "the board has ended: {}\nStart it again with `tbhub restart {}`",
            board.exit_message, board.name),
      410);
}

}  // namespace

bool Proxy::serves(std::string_view path) {
  return path.starts_with(kPrefix) || path.starts_with(kFontPrefix);
}

http::Action Proxy::route(http::Request& request) {
  try {
    if (request.target.starts_with(kFontPrefix)) return redirect_font(request);
    return route_to_board(request);
  } catch (const Error& error) {
    if (!request.is_navigation()) throw;
    return error.code() == Code::Unauthenticated ? web::redirect_to_login(request) : web::error_page(error);
  }
}

http::Action Proxy::route_to_board(http::Request& request) {
  const UserPtr user = accounts_.require_user(request);
  const std::string_view prefix = board_prefix(request.path());
  const BoardPtr board = control_.directory().board_for(*user, std::string(prefix.substr(kPrefix.size())));
  // Without the slash, the page's relative links would lead out of the board.
  if (prefix == request.path())
    return http::redirect(308, fmt::format("{}/{}", prefix, request.target.substr(prefix.size())));
  const std::string_view inner = request.path().substr(prefix.size());
  if (board->gateway) return route_to_running(*board, inner, request);
  if (policy_.is_asleep(*board)) {
    policy_.require_allowed(board->sources, board->config);
    control_.require_writable();
    control_.post(event::Wake{board->id});
  } else if (board->exit_reason != ExitReason::None) {
    return ended(*board, request);
  }
  return wait_for(board, inner, request);
}

http::Action Proxy::route_to_running(const BoardView& board, std::string_view inner, http::Request& request) {
  if (inner == kHeartbeatPath) {
    board.activity->store(now(), std::memory_order_relaxed);
    return standing_of(board, true, policy_);
  }
  if (request.method == "GET") {
    if (is_page(inner)) return relay_page(board, request);
    if (inner.starts_with(kAssetPrefix))
      return route_asset(board, Assets::Key(inner.substr(kAssetPrefix.size())), request);
  }
  return relay_to(board, request);
}

http::Relay Proxy::relay_page(const BoardView& board, http::Request& request) {
  refresher_.page_loaded(board.id);
  const bool compress = request.accepts_gzip();
  request.headers.remove("Accept-Encoding");
  http::Relay relay = relay_to(board, request);
  relay.capture = capture(kMaxPageBytes, [tags = viewer_tags(board, policy_), compress](http::Response page) {
    return with_viewer_tags(std::move(page), tags, compress);
  });
  return relay;
}

http::Action Proxy::route_asset(const BoardView& board, const Assets::Key& key, http::Request& request) {
  if (key.media_type.empty()) throw Error(Code::NotFound, "only scripts and fonts are shared between boards");
  if (assets_.promise(key, now())) return http::redirect(307, key.url());
  const bool takes_it = asset_slots_.use_count() <= kMaxAssetsUnderWay;
  if (takes_it) request.headers.remove("Accept-Encoding");
  http::Relay relay = relay_to(board, request);
  if (!takes_it) return relay;
  // A file that cannot be shared still reaches this board's own viewer.
  relay.capture = capture(Assets::kMaxFileBytes, [this, key, slot = asset_slots_](http::Response file) {
    return assets_.add(key, file.body, now()) ? http::redirect(307, key.url()) : std::move(file);
  });
  return relay;
}

http::Capture Proxy::capture(std::size_t max_bytes, std::function<http::Response(http::Response)> finish) {
  return {max_bytes, [this, work = std::move(finish)](http::Response whole, const http::Respond& respond) {
            if (workers_.submit(
                    [work, respond, taken = std::move(whole)]() mutable { respond(work(std::move(taken))); }))
              return;
            respond(http::error_response(
                Error(Code::Unavailable, "the master is busy or stopping; try again shortly")));
          }};
}

http::Action Proxy::wait_for(const BoardPtr& board, std::string_view inner,
                             const http::Request& request) const {
  // Not a plugin's frame or a download, for which a progress page would be the wrong thing.
  const bool navigation = request.is_navigation() && is_page(inner);
  const bool heartbeat = inner == kHeartbeatPath;
  const Time until = request.received_at + (heartbeat    ? kHeartbeatHoldLimit
                                            : navigation ? kNavigationHoldLimit
                                                         : kHoldLimit);
  if (now() < until) {
    return http::Hold{until, [&directory = control_.directory(), board](std::function<void()> wake) {
                        return directory.watch(board, std::move(wake));
                      }};
  }
  if (heartbeat) return standing_of(*board, false, policy_);
  if (navigation) return web::progress_page(*board);
  throw Error(Code::Unavailable, "the board is not ready after {}; `tbhub logs {}` shows why",
              format_duration(kHoldLimit), board->name);
}

}  // namespace tbhub::master
