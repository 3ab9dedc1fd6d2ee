// Named API tokens, in the shapes of Determined's access tokens.

#include <nlohmann/json.hpp>

#include "master/accounts/lookup.hpp"
#include "master/accounts/routes.hpp"
#include "master/config/values.hpp"
#include "master/http/replies.hpp"

namespace tbhub::master {
namespace {

constexpr Duration kTokenLifetime = std::chrono::days(30);
constexpr std::size_t kMaxTokensPerUser = 100;

/// A `user_id` of zero returns everybody's tokens.
std::vector<CredentialPtr> tokens_of(const AccountServices& services, int user_id) {
  return services.credentials.select([user_id](const Credential& credential) {
    return credential.kind == Credential::Kind::Token && (user_id == 0 || credential.user_id == user_id);
  });
}

UserPtr holder_for(const Call& call, const std::string& user_id) {
  UserPtr user = user_id.empty() ? call.caller.user : user_with_id(call, user_id);
  if (user->id != call.user().id && !call.user().admin)
    throw Error(Code::PermissionDenied, "only an admin may manage another user's tokens");
  return user;
}

Json token_object(const AccountServices& services, const Credential& token) {
  return {{"id", token.id},
          {"userId", token.user_id},
          {"username", services.accounts.user(token.user_id)->name},
          {"description", token.description},
          {"createdAt", format_time(token.created_at)},
          {"expiry", format_time(token.expires_at)},
          {"tokenType", "TOKEN_TYPE_ACCESS_TOKEN"},
          {"revoked", false}};
}

std::string label_of_token(const Credential& token) {
  return fmt::format("{} ({})", token.description, token.id);
}

CredentialPtr revoke(const AccountServices& services, const Call& call) {
  for (const CredentialPtr& token : tokens_of(services, call.user().admin ? 0 : call.user().id)) {
    if (token->id != parse_integer(call.parameter)) continue;
    services.credentials.revoke(*token);
    call.audit("token.revoke", label_of_token(*token), "of " + services.accounts.user(token->user_id)->name);
    return token;
  }
  throw Error(Code::NotFound, "there is no token {}; `tbhub token list` shows yours", quote(call.parameter));
}

http::Response create_token(const AccountServices& services, const Call& call) {
  const Setting body = call.body();
  body.allow_keys({"userId", "description", "lifespan"});
  const UserPtr user = holder_for(call, body["userId"].text());
  const Duration most = services.max_token_lifetime;
  if (most == 0s)
    throw Error(Code::PermissionDenied, "the master's security.token.max_lifespan_days allows no tokens");
  const Duration lifetime = body["lifespan"].duration(std::min(kTokenLifetime, most), 1s);
  if (lifetime > most)
    body["lifespan"].fail(
        fmt::format("the master's security.token.max_lifespan_days allows {}", format_duration(most)));
  if (!user->active) throw Error(Code::FailedPrecondition, "{} is not active", quote(user->name));
  if (tokens_of(services, user->id).size() >= kMaxTokensPerUser)
    throw Error(Code::ResourceExhausted, "a user may have {} tokens; revoke one first", kMaxTokensPerUser);
  const auto [secret, token] =
      services.credentials.issue({.kind = Credential::Kind::Token,
                                  .user_id = user->id,
                                  .description = read_display_name(body["description"])},
                                 lifetime);
  call.audit("token.create", label_of_token(*token),
             fmt::format("for {}, {}", user->name, format_duration(lifetime)));
  return reply({{"token", secret}, {"tokenId", token->id}, {"tokenInfo", token_object(services, *token)}});
}

http::Response list_tokens(const AccountServices& services, const Call& call) {
  const http::Query query = call.query();
  const Strings ids = query.all("tokenIds");
  const std::string name = query.get("username");
  const UserPtr holder =
      holder_for(call, name.empty() ? query.get("userId") : std::to_string(user_named(call, name)->id));
  std::vector<CredentialPtr> tokens =
      tokens_of(services, (query.flag("all") || !ids.empty()) && call.user().admin ? 0 : holder->id);
  std::erase_if(tokens, [&ids](const CredentialPtr& token) {
    return !ids.empty() && !contains(ids, std::to_string(token->id));
  });
  const Page page(query, tokens.size());
  Json list = Json::array();
  for (std::size_t i = page.begin; i < page.end; ++i) list.push_back(token_object(services, *tokens[i]));
  return reply({{"tokenInfo", list}, {"pagination", page.pagination()}});
}

http::Response revoke_token(const AccountServices& services, const Call& call) {
  revoke(services, call);
  return empty_reply();
}

http::Response patch_token(const AccountServices& services, const Call& call) {
  const Setting body = call.body();
  body.allow_keys({"setRevoked", "description"}, {"tokenId"});
  if (body["description"].present() || !body["setRevoked"].boolean(false))
    throw Error(Code::Unimplemented, "a token can be revoked, but not changed; make another");
  Json token = token_object(services, *revoke(services, call));
  token["revoked"] = true;
  return reply({{"tokenInfo", token}});
}

}  // namespace

RouteTable<AccountServices> token_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"POST", "/api/v1/tokens", User, Worker, Fail}, create_token},
      {{"GET", "/api/v1/tokens", User, Worker, Retry}, list_tokens},
      {{"PATCH", "/api/v1/tokens/{id}", User, Worker, Fail}, patch_token},
      {{"DELETE", "/api/v1/tokens/{id}", User, Worker, Fail}, revoke_token},
  };
}

}  // namespace tbhub::master
