#include "master/proxy/board_auth.hpp"

#include "master/accounts/auth/callers.hpp"
#include "master/http/access_control.hpp"
#include "master/http/replies.hpp"
#include "master/web/pages.hpp"

namespace tbhub::master {
namespace {

using Kind = Credential::Kind;

constexpr Duration kTicketLifetime = 60s;

bool is_safe(const http::Request& request) { return request.method == "GET" || request.method == "HEAD"; }

/// Boards are neighbours under one domain, so a browser sends a pass along with another board's requests too.
void require_own_page(const http::Request& request) {
  const std::string_view sender = request.headers.get("Sec-Fetch-Site");
  if (sender.empty() || sender == "same-origin" || request.headers.get("Sec-Fetch-Dest") == "document")
    return;
  throw Error(Code::PermissionDenied, "a board may be opened from another page, but not read by it");
}

}  // namespace

Visit BoardAuth::admit_at_master(const http::Request& request) const {
  const std::string_view path = request.path();
  const std::optional<RunsPath> runs = runs_path_of(path);
  std::string prefix(runs ? runs->prefix : path.substr(0, path.find('/', kProxyPrefix.size())));
  const std::string id(name_of(prefix));
  Caller caller = caller_of(request, site_, credentials_, id);
  BoardPtr board = directory_.board(id);
  if (!board || !caller.user || caller.role_on(*board) == Role::None) {
    // Any of several shares of this board will do, as they all give the same rights.
    for (const std::string_view secret : request.cookies(kShareCookie)) {
      Caller guest = credentials_.caller(secret, {Kind::Share}, id);
      if (guest.user) caller = {std::move(guest.user), std::move(guest.credential), true};
    }
    if (!caller.user) throw not_logged_in();
    board = directory_.board_for(caller, id);
  }
  if (!is_safe(request)) site_.require_same_origin(request, caller.by_cookie);
  return {std::move(caller), std::move(board), std::move(prefix), runs.has_value()};
}

Visit BoardAuth::admit_at_own_host(const http::Request& request, const std::string& board_id) const {
  Caller caller = caller_by_cookie(request, site_.cookie_name(kPassCookie, request), credentials_,
                                   {Kind::BoardPass}, board_id);
  // A pass that no longer gives access counts as none, because its holder may have another way in by now.
  BoardPtr board = directory_.board(board_id);
  if (!caller.user || !board || caller.role_on(*board) == Role::None) throw not_logged_in();
  require_own_page(request);
  site_.require_same_origin(request, true);
  return {std::move(caller), std::move(board), ""};
}

BoardAuth::Embedded BoardAuth::admit_embedded(const http::Request& request) const {
  const std::string_view path = request.path();
  const std::size_t id_end = std::min(path.find('/', kEmbedPrefix.size()), path.size());
  const std::size_t end = path.find('/', id_end + 1);
  const std::string id(name_of(path.substr(0, id_end)));
  const std::string_view ticket = end == std::string_view::npos ? "" : name_of(path.substr(0, end));
  Caller caller = credentials_.caller(ticket, {Kind::EmbedTicket}, id);
  const bool is_for_listed_ancestors = !caller.user;
  if (!caller.user) caller = credentials_.caller(ticket, {Kind::FrameTicket}, id);
  BoardPtr board = directory_.board(id);
  if (!caller.user || !board || caller.role_on(*board) == Role::None)
    throw Error(Code::NotFound,
                "this view has expired; run the notebook's cell again, or reload the page around it");
  return {{.caller = std::move(caller),
           .board = std::move(board),
           .prefix = std::string(path.substr(0, end)),
           .is_embedded = true},
          is_for_listed_ancestors};
}

http::Handle BoardAuth::hand_over_to_frame(const Visit& visit) {
  return on_worker(visit.prefix, visit.board->id, [this, visit](const http::Request& request) {
    const std::string ticket =
        credentials_.issue_for(visit.caller, Kind::FrameTicket, kFrameTicketLifetime, visit.board->id);
    return http::redirect(303, fmt::format("{}{}?{}", request.path_prefix,
                                           embed_path(visit.board->id, ticket), request.query()));
  });
}

http::Permit BoardAuth::permit_for(const Visit& visit) const {
  return [this, admitted = visit.caller, seen = visit.board] {
    const Caller caller = credentials_.refreshed(admitted);
    const BoardPtr board = directory_.board(seen->id);
    return caller.user && board && caller.role_on(*board) != Role::None;
  };
}

bool BoardAuth::belongs_at_own_host(const Visit& visit, const http::Request& request) const {
  return visit.caller.by_cookie && site_.isolates(request) &&
         (request.is_from_browser() || request.is_navigation());
}

http::Handle BoardAuth::hand_over(const Visit& visit, const http::Request& request) {
  if (!request.is_navigation()) {
    throw Error(Code::Unauthenticated, "this board has an origin of its own; load its page again");
  }
  return on_worker(visit.prefix, visit.board->id, [this, visit](const http::Request& whole) {
    const std::string inner = whole.target.substr(visit.prefix.size());
    const bool was_sent_back = whole.path().substr(visit.prefix.size()) == kEntrancePath;
    const std::string target = local_target(was_sent_back ? http::Query(whole.query()).get("to") : inner);
    const std::string origin = site_.origin_of(visit.board->id, whole);
    try {
      const std::string ticket =
          credentials_.issue_for(visit.caller, Kind::BoardTicket, kTicketLifetime, visit.board->id);
      return http::redirect(303, fmt::format("{}{}?ticket={}&to={}", origin, kEntrancePath, ticket,
                                             http::percent_encode(target)));
    } catch (const Error& error) {
      // Without the database, a browser that has its pass still gets in.
      if (!is_transient(error) || was_sent_back) throw;
      return http::redirect(303, origin + target);
    }
  });
}

http::Handle BoardAuth::receive(const std::string& board_id) {
  return on_worker("", board_id, [this, board_id](const http::Request& request) {
    const http::Query query(request.query());
    const Caller caller = credentials_.redeem(query.get("ticket"), Kind::BoardTicket, board_id);
    const Caller holder = caller_by_cookie(request, site_.cookie_name(kPassCookie, request), credentials_,
                                           {Kind::BoardPass}, board_id);
    // With a spent ticket and no pass, the next request goes back to the master for a fresh one.
    http::Response response = http::redirect(303, local_target(query.get("to")));
    if (caller.user && caller.credential != holder.credential) {
      const std::string pass = credentials_.issue_for(caller, Kind::BoardPass, kSessionLifetime, board_id);
      response.headers.push_back(site_.cookie(kPassCookie, pass, kSessionLifetime, request));
    }
    return response;
  });
}

http::Response BoardAuth::send_for_ticket(const http::Request& request, const std::string& board_id) const {
  const std::string master = site_.master_url(request);
  if (master.empty()) {
    return web::error_page(
        Error(Code::Unauthenticated, "open this board by its link at the master, which ends in {}{}/",
              kProxyPrefix, board_id),
        place_of(request, ""));
  }
  return http::redirect(
      303, fmt::format("{}{}{}{}?to={}", master, kProxyPrefix, http::percent_encode(board_id), kEntrancePath,
                       http::percent_encode(request.target)));
}

web::Place BoardAuth::place_of(const http::Request& request, std::string_view prefix) const {
  if (!prefix.empty()) return web::place_at_master(request, std::string(prefix) + "/");
  return {
      .board_path = "/", .static_path = std::string(kOwnStaticPath), .home = site_.master_url(request) + "/"};
}

http::Handle BoardAuth::on_worker(std::string prefix, const std::string& board_id,
                                  std::function<http::Response(const http::Request&)> work) {
  return {0, [this, board_id, at = std::move(prefix), job = std::move(work)](const http::Request& request,
                                                                             const http::Respond& respond) {
            const web::Place place = place_of(request, at);
            const bool accepted = workers_.submit({board_id}, [job, request, respond, place] {
              try {
                respond(job(request));
              } catch (const Error& error) {
                // The cause would name the database's host and user, to a guest too.
                respond(web::error_page(is_transient(error) ? master_busy() : error, place));
              }
            });
            if (!accepted) respond(web::error_page(master_busy(), place));
          }};
}

}  // namespace tbhub::master
