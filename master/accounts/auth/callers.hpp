#pragma once

#include "master/accounts/auth/credential_registry.hpp"
#include "master/http/site.hpp"

/// Finds out who sent a request.
namespace tbhub::master {

/// Authenticates by the cookies of that name. Two different valid cookies give nobody, because one was
/// planted.
Caller caller_by_cookie(const http::Request& request, std::string_view name,
                        const CredentialRegistry& credentials, CredentialRegistry::Kinds kinds,
                        std::string_view board_id = {});

/// Authenticates by the `Authorization` header, or else the session cookie. A share counts only for
/// `board_id`.
Caller caller_of(const http::Request& request, const Site& site, const CredentialRegistry& credentials,
                 std::string_view board_id = {});

}  // namespace tbhub::master
