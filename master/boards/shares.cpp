// Links that let anybody view one board, and addresses that show one in a frame.

#include <nlohmann/json.hpp>

#include "master/boards/routes.hpp"
#include "master/boards/shared_view.hpp"
#include "master/config/values.hpp"
#include "master/http/replies.hpp"

namespace tbhub::master {
namespace {

constexpr Duration kShareLifetime = std::chrono::days(7);
constexpr std::size_t kMaxSharesPerBoard = 100;

std::vector<CredentialPtr> shares_of(const BoardServices& services, const Board& board) {
  return services.credentials.select([&board](const Credential& credential) {
    return credential.kind == Credential::Kind::Share && credential.board_id == board.id;
  });
}

Json share_object(const Call& call, const Credential& share) {
  return {{"id", share.id},
          {"tensorboardId", share.board_id},
          {"username", call.organisation()->user(share.user_id)->name},
          {"description", share.description},
          {"createdAt", format_time(share.created_at)},
          {"expiry", share.is_permanent() ? Json() : Json(format_time(share.expires_at))}};
}

Duration read_share_lifetime(const Setting& lifespan, const ShareRules& rules, const Board& board) {
  const Duration most = rules.max_lifetime;
  if (most == 0s) throw Error(Code::PermissionDenied, "the master's share_links setting forbids share links");
  if (contains(Strings{"ever", "forever"}, lower(lifespan.text()))) {
    if (!board.is_snapshot())
      lifespan.fail("only a snapshot's link can last for ever; `tbhub snapshot BOARD` makes one");
    if (!rules.may_be_permanent)
      lifespan.fail(
          "every link expires, unless an admin sets share_links.permanent_for_snapshots in the master's "
          "config");
    return kPermanent;
  }
  const Duration lifetime = lifespan.duration(std::min(kShareLifetime, most), 1s);
  if (lifetime > most)
    lifespan.fail(fmt::format("the master's share_links.max_lifetime allows {}", format_duration(most)));
  return lifetime;
}

std::string with_query(std::string path, const std::string& query) {
  return query.empty() ? std::move(path) : fmt::format("{}?{}", path, query);
}

http::Response create_share(const BoardServices& services, const Call& call) {
  const BoardPtr board = call.board();
  const Setting body = call.body();
  body.allow_keys({"lifespan", "description", "view"});
  const Duration lifetime = read_share_lifetime(body["lifespan"], services.shares, *board);
  const SharedView view = read_view(body["view"]);
  if (!Caller::may_share(call.user(), *board))
    throw Error(
        Code::PermissionDenied,
        "the board shows an experiment that you may only view; ask an editor of its workspace to share it");
  if (shares_of(services, *board).size() >= kMaxSharesPerBoard)
    throw Error(Code::ResourceExhausted, "a board may have {} share links; revoke one first",
                kMaxSharesPerBoard);
  services.control.call(event::Share{board->id});
  const auto [secret, share] =
      services.credentials.issue({.kind = Credential::Kind::Share,
                                  .user_id = call.user().id,
                                  .description = read_display_name(body["description"]),
                                  .board_id = board->id},
                                 lifetime);
  call.audit(
      "share.create", label_of(*board),
      fmt::format("link {}, for {}", share->id, share->is_permanent() ? "ever" : format_duration(lifetime)));
  return reply({{"share", share_object(call, *share)},
                {"key", secret},
                {"url", fmt::format("{}/share{}?board={}&key={}{}{}{}", call.base_url(),
                                    view.is_of_runs ? "/runs" : "", board->id, secret,
                                    view.query.empty() ? "" : "&", view.query, view.fragment)}});
}

http::Response create_frame(const BoardServices& services, const Call& call) {
  const BoardPtr board = call.board();
  const Setting body = call.body();
  body.allow_keys({"view"});
  if (services.shares.max_lifetime == 0s)
    throw Error(Code::PermissionDenied,
                "the master's share_links setting forbids addresses that need no login");
  const SharedView view = read_view(body["view"]);
  if (view.is_of_runs)
    body["view"].fail("only TensorBoard can be shown in a frame, and not the page of runs");
  const std::string ticket = services.credentials.issue_for(call.caller, Credential::Kind::EmbedTicket,
                                                            kFrameTicketLifetime, board->id);
  call.audit("board.embed", label_of(*board));
  return reply(
      {{"url", with_query(call.base_url() + embed_path(board->id, ticket), view.query) + view.fragment},
       {"expiry", format_time(std::min(now() + kFrameTicketLifetime, call.caller.credential->expires_at))}});
}

http::Response list_shares(const BoardServices& services, const Call& call) {
  Json list = Json::array();
  for (const CredentialPtr& share : shares_of(services, *call.board()))
    list.push_back(share_object(call, *share));
  return reply({{"shares", list}});
}

http::Response revoke_share(const BoardServices& services, const Call& call) {
  const BoardPtr board = call.board();
  for (const CredentialPtr& share : shares_of(services, *board)) {
    if (share->id != parse_integer(call.item)) continue;
    services.credentials.revoke(*share);
    call.audit("share.revoke", label_of(*board), fmt::format("link {}", share->id));
    return empty_reply();
  }
  throw Error(Code::NotFound, "the board has no share link {}", quote(call.item));
}

/// Returns the holder of the request's share link.
Caller guest_of(const BoardServices& services, const Call& call) {
  const http::Query query = call.query();
  const BoardPtr board = call.directory().board(query.get("board"));
  Caller guest =
      board ? services.credentials.caller(query.get("key"), {Credential::Kind::Share}, board->id) : Caller{};
  if (!guest.user || guest.role_on(*board) == Role::None)
    throw Error(Code::NotFound, "this link has expired or was revoked; ask whoever sent it for a new one");
  return guest;
}

/// A frame may get no cookie, so there the key is exchanged for a ticket.
http::Response open_share_in_frame(const BoardServices& services, const Call& call) {
  const Caller guest = guest_of(services, call);
  const std::string& id = guest.credential->board_id;
  const std::string ticket =
      services.credentials.issue_for(guest, Credential::Kind::EmbedTicket, kFrameTicketLifetime, id);
  return http::redirect(
      303, call.site().path_to(with_query(embed_path(id, ticket), view_in_query(call.request.query()))));
}

/// The browser itself keeps the link's fragment through the redirect.
http::Response open_share(const BoardServices& services, const Call& call) {
  const bool is_of_runs = call.request.path().starts_with("/share/runs");
  if (is_framed(call.request) && !is_of_runs)
    return http::redirect(307, call.site().path_to(fmt::format("/share/frame?{}", call.request.query())));
  const Caller guest = guest_of(services, call);
  const std::string key = call.query().get("key");
  const std::string& id = guest.credential->board_id;
  // The key goes into a cookie, and so out of the address, where the board's own code could read it.
  const std::string path = fmt::format("/proxy/{}/", id);
  const std::string runs_path = fmt::format("/ui/boards/{}/runs", id);
  http::Response response = http::redirect(
      303,
      call.site().path_to(with_query(is_of_runs ? runs_path : path, view_in_query(call.request.query()))));
  for (const std::string& within : {path, fmt::format("/api/v1/tensorboards/{}/", id), runs_path})
    response.headers.push_back(
        call.site().cookie(kShareCookie, key, guest.credential->expires_at - now(), call.request, within));
  return response;
}

}  // namespace

RouteTable<BoardServices> share_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"POST", "/api/v1/tensorboards/{id}/shares", Editor, Worker, Fail}, create_share},
      {{"GET", "/api/v1/tensorboards/{id}/shares", Editor, Worker, Retry}, list_shares},
      {{"DELETE", "/api/v1/tensorboards/{id}/shares/{item}", Editor, Worker, Fail}, revoke_share},
      {{"POST", "/api/v1/tensorboards/{id}/frames", Viewer, Worker, Retry}, create_frame},
      {{"GET", "/share", Open, Inline, Retry}, open_share},
      {{"GET", "/share/runs", Open, Inline, Retry}, open_share},
      {{"GET", "/share/frame", Open, Worker, Retry}, open_share_in_frame},
  };
}

}  // namespace tbhub::master
