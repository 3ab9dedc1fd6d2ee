#include "master/accounts/auth/callers.hpp"

namespace tbhub::master {

Caller caller_by_cookie(const http::Request& request, std::string_view name,
                        const CredentialRegistry& credentials, CredentialRegistry::Kinds kinds,
                        std::string_view board_id) {
  Caller found;
  for (const std::string_view secret : request.cookies(name)) {
    Caller caller = credentials.caller(secret, kinds, board_id);
    if (!caller.user) continue;
    if (found.user && found.credential != caller.credential) return {};
    found = std::move(caller);
    found.by_cookie = true;
  }
  return found;
}

Caller caller_of(const http::Request& request, const Site& site, const CredentialRegistry& credentials,
                 std::string_view board_id) {
  using enum Credential::Kind;
  const std::string_view bearer = request.bearer_token();
  if (!bearer.empty()) return credentials.caller(bearer, {Session, Token, Share}, board_id);
  return caller_by_cookie(request, site.cookie_name(kSessionCookie, request), credentials, {Session, Token});
}

}  // namespace tbhub::master
