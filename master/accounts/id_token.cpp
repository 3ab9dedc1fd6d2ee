#include "master/accounts/id_token.hpp"

#include <cjose/cjose.h>
#include <nlohmann/json.hpp>

#include <memory>

#include "common/base/crypto.hpp"
#include "common/base/error.hpp"
#include "common/base/text.hpp"

namespace tbhub::master {
namespace {

constexpr Duration kClockLeeway = 2min;

Error refusal(std::string_view why) {
  return {Code::PermissionDenied, "the identity provider's token {}", why};
}

/// Returns nothing if that key did not sign the token.
std::optional<std::string> payload_signed_by(const std::string& token, const Json& key) {
  cjose_err error{};
  const std::unique_ptr<cjose_jws_t, decltype(&cjose_jws_release)> signed_token(
      cjose_jws_import(token.data(), token.size(), &error), cjose_jws_release);
  if (!signed_token) throw refusal("is not a signed JWT");
  const char* named = cjose_header_get(cjose_jws_get_protected(signed_token.get()), CJOSE_HDR_ALG, &error);
  const std::string_view family = std::string_view(named == nullptr ? "" : named).substr(0, 2);
  // The token's own header must not choose no signature, or a shared secret.
  if (family != "RS" && family != "PS" && family != "ES") throw refusal("is not signed with RSA or ECDSA");
  if (key.value("kty", "") != (family == "ES" ? "EC" : "RSA") || key.value("use", "sig") != "sig")
    return std::nullopt;

  const std::string key_text = dump_json(key);
  const std::unique_ptr<cjose_jwk_t, decltype(&cjose_jwk_release)> public_key(
      cjose_jwk_import(key_text.data(), key_text.size(), &error), cjose_jwk_release);
  std::uint8_t* bytes = nullptr;
  std::size_t size = 0;
  if (!public_key || !cjose_jws_verify(signed_token.get(), public_key.get(), &error) ||
      !cjose_jws_get_plaintext(signed_token.get(), &bytes, &size, &error)) {
    return std::nullopt;
  }
  return std::string(bytes, bytes + size);
}

void require_meant(const Json& claims, const ExpectedToken& expected) {
  const Json audience = claims.value("aud", Json());
  const double seconds = static_cast<double>(to_micros(expected.time)) / 1e6;
  const double leeway = kClockLeeway / 1s;
  if (claims.value("iss", "") != expected.issuer) throw refusal("comes from another issuer");
  if (!contains(audience, Json(expected.client_id)) ||
      claims.value("azp", expected.client_id) != expected.client_id)
    throw refusal("is for another client");
  if (claims.value("exp", 0.0) + leeway < seconds || claims.value("nbf", 0.0) - leeway > seconds)
    throw refusal("is not valid at this time; check both clocks");
  if (!secrets_equal(claims.value("nonce", ""), expected.nonce)) throw refusal("is for another sign-on");
  if (claims.value("sub", "").empty()) throw refusal("names no subject");
}

}  // namespace

Json verified_claims(const std::string& token, const Json& key_set, const ExpectedToken& expected) {
  for (const Json& key : key_set.at("keys")) {
    const std::optional<std::string> payload = payload_signed_by(token, key);
    if (!payload) continue;
    Json claims = parse_json(*payload);
    require_meant(claims, expected);
    return claims;
  }
  throw refusal("is signed by none of its published keys");
}

}  // namespace tbhub::master
