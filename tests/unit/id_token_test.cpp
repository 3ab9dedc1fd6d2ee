// What a real provider never sends.

#include "master/accounts/id_token.hpp"

#include <cjose/cjose.h>
#include <nlohmann/json.hpp>

#include "tests/unit/support.hpp"

namespace tbhub::master {
namespace {

struct Signer {
  [[nodiscard]] Json key_set() const {
    const std::unique_ptr<char, decltype(&free)> text(cjose_jwk_to_json(key.get(), false, nullptr), free);
    return {{"keys", Json::array({Json::parse(text.get())})}};
  }

  [[nodiscard]] std::string sign(const Json& claims, const char* algorithm = "ES256") const {
    const std::unique_ptr<cjose_header_t, decltype(&cjose_header_release)> header(cjose_header_new(nullptr),
                                                                                  cjose_header_release);
    cjose_header_set(header.get(), CJOSE_HDR_ALG, algorithm, nullptr);
    const std::string text = claims.dump();
    const std::unique_ptr<cjose_jws_t, decltype(&cjose_jws_release)> token(
        cjose_jws_sign(key.get(), header.get(), reinterpret_cast<const std::uint8_t*>(text.data()),
                       text.size(), nullptr),
        cjose_jws_release);
    const char* compact = "";
    cjose_jws_export(token.get(), &compact, nullptr);
    return compact;
  }

  std::shared_ptr<cjose_jwk_t> key{cjose_jwk_create_EC_random(CJOSE_JWK_EC_P_256, nullptr),
                                   cjose_jwk_release};
};

}  // namespace

TEST_CASE("an ID token must be signed by the provider, and meant for this sign-on") {
  const Signer provider;
  const ExpectedToken expected{"https://id.example.org", "tbhub", "nonce", from_micros(1000000000)};
  const Json good{
      {"iss", expected.issuer}, {"aud", "tbhub"}, {"nonce", "nonce"}, {"sub", "1"}, {"exp", 1001}};
  const auto check = [&](const std::string& token) {
    return verified_claims(token, provider.key_set(), expected);
  };
  const auto with = [&](const char* claim, const Json& value) {
    Json claims = good;
    claims[claim] = value;
    return provider.sign(claims);
  };
  CHECK(check(provider.sign(good)) == good);
  CHECK_NOTHROW(check(with("aud", {"other", "tbhub"})));
  CHECK_THROWS_WITH(check(with("aud", "other")), says("another client"));
  CHECK_THROWS_WITH(check(with("azp", "other")), says("another client"));
  CHECK_THROWS_WITH(check(with("iss", "https://example.org")), says("another issuer"));
  CHECK_THROWS_WITH(check(with("nonce", "other")), says("another sign-on"));
  CHECK_THROWS_WITH(check(with("exp", 800)), says("not valid at this time"));
  CHECK_THROWS_WITH(check(with("nbf", 1200)), says("not valid at this time"));
  CHECK_THROWS_WITH(check(with("sub", "")), says("no subject"));
  CHECK_THROWS_WITH(check(Signer().sign(good)), says("none of its published keys"));
  CHECK_THROWS_WITH(check(base64_url(R"({"alg":"none"})") + "." + base64_url(good.dump()) + "."),
                    says("token is not"));

  const Signer symmetric{{cjose_jwk_create_oct_random(256, nullptr), cjose_jwk_release}};
  CHECK_THROWS_WITH(check(symmetric.sign(good, "HS256")), says("not signed with RSA or ECDSA"));
}

}  // namespace tbhub::master
