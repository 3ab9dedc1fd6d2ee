#pragma once

#include "common/base/json.hpp"
#include "common/base/time.hpp"

namespace tbhub::master {

struct ExpectedToken {
  std::string issuer;
  std::string client_id;
  std::string nonce;
  Time time;
};

/// Returns the claims of an OpenID Connect ID token. Throws unless a public key of the set has signed the
/// token, and the token was made for this sign-on.
Json verified_claims(const std::string& token, const Json& key_set, const ExpectedToken& expected);

}  // namespace tbhub::master
