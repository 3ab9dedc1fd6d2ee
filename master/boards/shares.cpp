// Links that let anybody view one board.

#include <nlohmann/json.hpp>

#include "master/boards/routes.hpp"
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
          {"expiry", format_time(share.expires_at)}};
}

http::Response create_share(const BoardServices& services, const Call& call) {
  const BoardPtr board = call.board();
  const Setting body = call.body();
  body.allow_keys({"lifespan", "description"});
  const Duration most = services.max_share_lifetime;
  if (most == 0s) throw Error(Code::PermissionDenied, "the master's share_links setting forbids share links");
  const Duration lifetime = body["lifespan"].duration(std::min(kShareLifetime, most), 1s);
  if (lifetime > most)
    body["lifespan"].fail(
        fmt::format("the master's share_links.max_lifetime allows {}", format_duration(most)));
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
  call.audit("share.create", label_of(*board),
             fmt::format("link {}, for {}", share->id, format_duration(lifetime)));
  return reply({{"share", share_object(call, *share)},
                {"key", secret},
                {"url", fmt::format("{}/share?board={}&key={}", call.base_url(), board->id, secret)}});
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

http::Response open_share(const BoardServices& services, const Call& call) {
  const http::Query query = call.query();
  const std::string key = query.get("key");
  const BoardPtr board = call.directory().board(query.get("board"));
  const Caller guest =
      board ? services.credentials.caller(key, {Credential::Kind::Share}, board->id) : Caller{};
  if (!guest.user || guest.role_on(*board) == Role::None)
    throw Error(Code::NotFound, "this link has expired or was revoked; ask whoever sent it for a new one");
  // The key goes into a cookie, and so out of the address, where the board's own code could read it.
  const std::string path = fmt::format("/proxy/{}/", board->id);
  http::Response response = http::redirect(303, call.site().path_to(path));
  for (const std::string& within : {path, fmt::format("/api/v1/tensorboards/{}/", board->id),
                                    fmt::format("/ui/boards/{}/runs", board->id)})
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
      {{"GET", "/share", Open, Inline, Retry}, open_share},
  };
}

}  // namespace tbhub::master
