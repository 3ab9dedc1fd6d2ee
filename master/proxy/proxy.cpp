#include "master/proxy/proxy.hpp"

#include "common/base/log.hpp"
#include "common/protocol/link.hpp"
#include "master/http/replies.hpp"
#include "master/proxy/viewer.hpp"
#include "master/web/files.hpp"
#include "master/web/pages.hpp"

namespace tbhub::master {
namespace {

constexpr std::string_view kFontPrefix = "/font-roboto/";
/// Most boards start within this time, and then nobody needs to see a progress page.
constexpr Duration kNavigationHoldLimit = 1s;
/// A heartbeat is held only briefly, because a browser has six connections for all its tabs.
constexpr Duration kHeartbeatHoldLimit = 400ms;
constexpr Duration kHoldLimit = 120s;
/// An open tab asks each second, and would otherwise start a board that cannot run as often.
constexpr Duration kHeartbeatWakeRetryInterval = 30s;
/// The launcher puts this path, within a board, into TensorBoard's page.
constexpr std::string_view kAssetPrefix = "/_tbhub/assets/";
constexpr std::string_view kOwnPrefix = "/_tbhub/";
constexpr std::size_t kMaxPageBytes = 4 * kMiB;
constexpr std::size_t kMaxDescriptionReplyBytes = 64 * kKiB;
constexpr int kMaxAssetsUnderWay = 8;
constexpr std::size_t kTypicalAddedBytes = 256;

bool is_page(std::string_view inner) { return inner == "/" || inner == "/index.html"; }

/// These two routes of TensorBoard's tell its page what the board is called and where its logs are.
bool describes_board(std::string_view inner) {
  return inner == "/data/environment" || inner == "/data/logdir";
}

/// Only the board's page can become a progress page. A plugin's frame or a download must wait.
bool shows_progress(std::string_view inner, const http::Request& request) {
  return is_page(inner) && request.is_navigation();
}

Time held_until(std::string_view inner, const http::Request& request) {
  if (inner == protocol::kHeartbeatPath) return request.received_at + kHeartbeatHoldLimit;
  return request.received_at + (shows_progress(inner, request) ? kNavigationHoldLimit : kHoldLimit);
}

/// Whether the board's last refusal to wake still answers this request.
bool is_wake_refused(const Board& board, const http::Request& request) {
  if (!board.wake_refusal) return false;
  const bool has_failed_to_start = board.wake_refusal->code() == Code::Unavailable;
  const bool is_paced = has_failed_to_start && request.path().ends_with(protocol::kHeartbeatPath);
  return board.wake_refused_at + (is_paced ? kHeartbeatWakeRetryInterval : 0s) >= request.received_at;
}

/// TensorBoard asks for its fonts at the root of the site, whatever its own path.
http::Response redirect_font(const http::Request& request) {
  const std::string_view referer = request.headers.get("Referer");
  const std::size_t start = referer.find(kProxyPrefix);
  if (start == std::string_view::npos) throw Error(Code::NotFound, "fonts are served only to a board's page");
  const std::size_t end = referer.find_first_of("/?", start + kProxyPrefix.size());
  return http::redirect(
      307, fmt::format("{}{}{}", request.path_prefix, referer.substr(start, end - start), request.target));
}

/// A board runs code that its owner chose, so it never sees a viewer's credentials, or headers that it might
/// take for the master's.
bool is_private(const http::Header& header) {
  constexpr std::string_view kForwarded = "X-Forwarded-";
  return http::is_named(header, "Authorization") || http::is_named(header, "Cookie") ||
         http::is_named(header, "Forwarded") || http::is_named(header, protocol::kAllocationHeader) ||
         http::is_named(header, protocol::kGatewaySecretHeader) ||
         http::is_named(header, protocol::kDataHeader) ||
         equal_ignoring_case(std::string_view(header.name).substr(0, kForwarded.size()), kForwarded);
}

}  // namespace

bool Proxy::serves(std::string_view path) {
  return path.starts_with(kProxyPrefix) || path.starts_with(kEmbedPrefix) || path.starts_with(kFontPrefix) ||
         runs_path_of(path);
}

http::Action Proxy::route_embedded(http::Request& request) try {
  if (request.method == "OPTIONS") return frames_.answer_preflight(request);
  const auto [visit, is_for_listed_ancestors] = board_auth_.admit_embedded(request);
  // A plugin's frame has the board's page among its ancestors, and no list can name that page's origin.
  const bool is_limited = is_for_listed_ancestors && is_page(request.path().substr(visit.prefix.size()));
  return frames_.embedded(route_to_board(visit, request), is_limited);
} catch (const Error& error) {
  return frames_.embedded(web::error_for(error, request), false);
}

http::Action Proxy::route_at_master(http::Request& request) {
  if (request.target.starts_with(kEmbedPrefix)) return route_embedded(request);
  try {
    if (request.target.starts_with(kFontPrefix)) return redirect_font(request);
    const Visit visit = board_auth_.admit_at_master(request);
    if (visit.is_for_data) return route_to_runs(visit, request);
    // Without the slash, the page's relative links would lead out of the board.
    if (visit.prefix == request.path())
      return http::redirect(308, fmt::format("{}{}/{}", request.path_prefix, visit.prefix,
                                             request.target.substr(visit.prefix.size())));
    if (visit.caller.by_cookie && is_framed(request) && is_page(request.path().substr(visit.prefix.size())))
      return board_auth_.hand_over_to_frame(visit);
    if (!board_auth_.belongs_at_own_host(visit, request)) return route_to_board(visit, request);
    if (has_ended(*visit.board)) return ended(visit, request);
    return board_auth_.hand_over(visit, request);
  } catch (const Error& error) {
    if (!request.is_navigation()) throw;
    return web::error_for(error, request);
  }
}

http::Action Proxy::route_at_own_host(http::Request& request, const std::string& board_id) {
  try {
    const std::string_view path = request.path();
    if (path.starts_with(kOwnStaticPath))
      return web::static_file(path.substr(kOwnStaticPath.size()), request.accepts_gzip());
    if (path == kEntrancePath) return board_auth_.receive(board_id);
    return route_to_board(board_auth_.admit_at_own_host(request, board_id), request);
  } catch (const Error& error) {
    if (!request.is_navigation()) throw;
    return error.code() == Code::Unauthenticated ? board_auth_.send_for_ticket(request, board_id)
                                                 : web::error_page(error, board_auth_.place_of(request, ""));
  }
}

std::optional<http::Relay> Proxy::route_directly(http::Request& request, const std::string& board_id) const {
  if (request.failed_at || (board_id.empty() && !request.target.starts_with(kProxyPrefix)))
    return std::nullopt;
  try {
    const Visit visit = board_id.empty() ? board_auth_.admit_at_master(request)
                                         : board_auth_.admit_at_own_host(request, board_id);
    const std::string_view inner = request.path().substr(visit.prefix.size());
    const bool is_plain = !inner.empty() && !is_page(inner) && !describes_board(inner) &&
                          !inner.starts_with(kOwnPrefix) && request.headers.get("Service-Worker").empty();
    if (is_plain && visit.board->gateway && !visit.board->is_incomplete() &&
        (visit.at_own_host() || !board_auth_.belongs_at_own_host(visit, request))) {
      count_request(visit, request);
      return relay_to(visit, request);
    }
  } catch (const Error& error) {
    log::debug("the leader may know better: {}", error.what());
  }
  return std::nullopt;
}

void Proxy::count_request(const Visit& visit, http::Request& request) const {
  if (!request.slot) request.slot = load_.take(visit.caller, UserLoad::Kind::Request);
}

http::Action Proxy::route_to_runs(const Visit& visit, http::Request& request) {
  if (request.method != "GET" && request.method != "HEAD") {
    http::Response refusal =
        http::error_response(Error(Code::Unimplemented, "tbhub serves {} only for GET, not {}",
                                   quote(request.path()), quote(request.method)),
                             405);
    refusal.headers.add("Allow", "GET");
    return refusal;
  }
  if (!runs_path_of(request.target)->is_page) return route_to_board(visit, request);
  try {
    // The board then starts while the browser loads the page's scripts.
    if (policy_->is_asleep(*visit.board)) wake(visit, request);
  } catch (const Error& error) {
    log::debug("the page's own request will be told why: {}", error.what());
  }
  return web::application_page(web::place_at_master(request), {policy_->untouched_tab_timeout, true,
                                                               visit.is_guest() ? visit.board->name : ""});
}

http::Action Proxy::route_to_board(const Visit& visit, http::Request& request) {
  visit.board->require_complete();
  count_request(visit, request);
  const std::string_view inner = request.path().substr(visit.prefix.size());
  const bool is_given_up = request.failed_at && now() >= held_until(inner, request);
  if (visit.board->gateway && !is_given_up) return route_to_running(visit, inner, request);
  if (has_ended(*visit.board)) return ended(visit, request);
  if (policy_->is_asleep(*visit.board)) wake(visit, request);
  return wait_for(visit, inner, request);
}

http::Action Proxy::route_to_running(const Visit& visit, std::string_view inner, http::Request& request) {
  if (inner == protocol::kHeartbeatPath) {
    visit.board->activity->store(now(), std::memory_order_relaxed);
    http::Response reply_to_viewer = heartbeat_reply(visit, true, *policy_);
    http::Relay relay = relay_to(visit, request);
    relay.buffering.run = [reply_to_viewer](const http::Response& /*empty*/, const http::Respond& respond) {
      respond(reply_to_viewer);
    };
    return relay;
  }
  // A service worker would outlive the board, and see the tickets of its later visitors.
  if (!request.headers.get("Service-Worker").empty())
    throw Error(Code::PermissionDenied, "a board may not install a service worker");
  if (request.method == "GET") {
    if (is_page(inner)) return relay_page(visit, request);
    if (describes_board(inner)) {
      http::Relay relay = relay_to(visit, request);
      relay.buffering = buffer_response(visit, kMaxDescriptionReplyBytes, [visit](http::Response reply) {
        return with_name_and_sources(std::move(reply), visit);
      });
      return relay;
    }
    if (inner.starts_with(kAssetPrefix))
      return route_asset(visit, Assets::Key(inner.substr(kAssetPrefix.size())), request);
  }
  return relay_to(visit, request);
}

http::Relay Proxy::relay_to(const Visit& visit, const http::Request& request) const {
  const BoardView& board = *visit.board;
  std::string added;
  added.reserve(kTypicalAddedBytes);
  // Under a path prefix or in a frame, the other cookies are those of the host's other programs.
  if (const std::string cookies = request.cookies_without(is_our_cookie);
      !cookies.empty() && request.path_prefix.empty() && !visit.is_embedded)
    http::append_header(added, "Cookie", cookies);
  http::append_header(added, "X-Forwarded-For", request.peer_address);
  http::append_header(added, protocol::kAllocationHeader, board.allocation_id);
  http::append_header(added, protocol::kGatewaySecretHeader, board.gateway_secret);
  if (visit.is_for_data) http::append_header(added, protocol::kDataHeader, "true");
  const http::Headers* page_headers = visit.at_own_host() ? &isolating_headers_ : &frames_.unframed();
  return {.upstream = board.gateway,
          .prefix = visit.prefix,
          .outer_prefix = request.path_prefix,
          .is_withheld = is_private,
          .added_headers = std::move(added),
          .activity = board.activity,
          .permit = board_auth_.permit_for(visit),
          .response_headers = visit.is_for_data ? &data_headers_ : page_headers,
          // A board changes nothing, so any request may be sent again.
          .retry = http::Retry{true, [this, seen = visit.board] {
                                 const BoardPtr latest = control_.directory().board(seen->id);
                                 return !latest || latest->allocation_id != seen->allocation_id;
                               }}};
}  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): it loses track of the permit's std::function

std::string Proxy::asset_origin(const Visit& visit, const http::Request& request) const {
  // A browser asks about an unknown authority only for the page's own host, and silently refuses any other.
  const bool may_be_distrusted = site_.has_own_certificate && request.secure && !request.is_forwarded;
  return visit.at_own_host() && !may_be_distrusted ? site_.origin_of(kStaticLabel, request) : "";
}

http::Relay Proxy::relay_page(const Visit& visit, const http::Request& request) {
  refresher_.page_loaded(visit.board->id);
  const PageAdditions additions{viewer_tags(visit, *policy_, board_auth_.place_of(request, visit.prefix)),
                                asset_origin(visit, request), request.accepts_gzip()};
  http::Relay relay = relay_to(visit, request);
  relay.buffering = buffer_response(visit, kMaxPageBytes, [additions](http::Response page) {
    return with_additions(std::move(page), additions);
  });
  return relay;
}

http::Action Proxy::route_asset(const Visit& visit, const Assets::Key& key, http::Request& request) {
  if (key.media_type.empty()) throw Error(Code::NotFound, "only scripts and fonts are shared between boards");
  const std::string shared_url =
      fmt::format("{}{}{}", asset_origin(visit, request), request.path_prefix, key.url());
  if (assets_.promise(key, now())) return http::redirect(307, shared_url);
  http::Relay relay = relay_to(visit, request);
  if (asset_slots_.use_count() > kMaxAssetsUnderWay) return relay;
  // A file that cannot be shared still reaches this board's own viewer.
  relay.buffering = buffer_response(
      visit, Assets::kMaxFileBytes, [this, key, shared_url, slot = asset_slots_](http::Response file) {
        return assets_.add(key, file.body, now()) ? http::redirect(307, shared_url) : std::move(file);
      });
  return relay;
}

http::Buffering Proxy::buffer_response(const Visit& visit, std::size_t max_bytes,
                                       std::function<http::Response(http::Response)> finish) {
  return {max_bytes, [this, client = client_of(visit.caller), work = std::move(finish)](
                         http::Response whole, const http::Respond& respond) {
            if (!workers_.submit({client}, [work, respond, taken = std::move(whole)]() mutable {
                  respond(work(std::move(taken)));
                }))
              respond(http::error_response(master_busy()));
          }};
}

bool Proxy::has_ended(const Board& board) const {
  return board.exit_reason != ExitReason::None && !policy_->is_asleep(board);
}

http::Response Proxy::ended(const Visit& visit, const http::Request& request) const {
  const Board& board = *visit.board;
  // The message may quote the board's log, which a share does not grant.
  const std::string cause = visit.is_guest() ? std::string(to_string(board.exit_reason)) : board.exit_message;
  if (!request.is_navigation() || visit.is_for_data) {
    return http::error_response(
        Error(Code::FailedPrecondition, "the board has ended: {}\nStart it again with `tbhub restart {}`",
              cause, shell_word(board.name)),
        410);
  }
  // Only a page of the master's origin can start it again.
  if (visit.at_own_host() && !site_.master_url(request).empty())
    return board_auth_.send_for_ticket(request, board.id);
  return web::ended_page(
      board, cause, !visit.at_own_host() && !visit.is_embedded && visit.caller.role_on(board) >= Role::Editor,
      board_auth_.place_of(request, visit.prefix));
}

void Proxy::wake(const Visit& visit, const http::Request& request) {
  const Board& board = *visit.board;
  if (is_wake_refused(board, request)) {
    throw Error(board.wake_refusal->code(), "the board is asleep, and cannot be woken: {}",
                visit.is_guest() ? "ask whoever shared it" : board.wake_refusal->what());
  }
  control_.leader_state().require_writable();
  control_.post(event::Wake{board.id});
}

http::Action Proxy::wait_for(const Visit& visit, std::string_view inner, const http::Request& request) const {
  // Somebody is watching the board, though its gateway cannot tell.
  if (visit.board->routed() != nullptr) visit.board->activity->store(now(), std::memory_order_relaxed);
  if (const Time until = held_until(inner, request); now() < until) {
    return http::Hold{until,
                      [&directory = control_.directory(), board = visit.board](std::function<void()> wake) {
                        return directory.watch(board, std::move(wake));
                      }};
  }
  if (inner == protocol::kHeartbeatPath) return heartbeat_reply(visit, false, *policy_);
  if (shows_progress(inner, request))
    return web::progress_page(*visit.board, progress_of(visit), board_auth_.place_of(request, visit.prefix));
  if (visit.board->gateway) {
    throw Error(Code::Unavailable,
                "the board's agent has not answered at {} for {}; see its gateway settings",
                visit.is_guest() ? "its address" : visit.board->gateway->address.authority(),
                format_duration(kHoldLimit));
  }
  throw Error(Code::Unavailable, "the board is not ready after {}; `tbhub logs {}` shows why",
              format_duration(kHoldLimit), shell_word(visit.board->name));
}

}  // namespace tbhub::master
