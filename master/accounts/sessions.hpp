#pragma once

#include "master/accounts/routes.hpp"
#include "master/http/call.hpp"

/// The last steps of every way of logging in.
namespace tbhub::master {

/// Opens a session, records that in the audit trail, and returns its token.
std::string open_session(const AccountServices& services, const Call& call, const User& user,
                         std::string_view method, const Credential* proof = nullptr);
/// An empty token clears the cookie.
http::Response with_session_cookie(const Call& call, http::Response response, std::string_view token);

}  // namespace tbhub::master
