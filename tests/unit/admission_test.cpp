#include <nlohmann/json.hpp>

#include "master/accounts/oidc.hpp"
#include "master/config/config.hpp"
#include "tests/unit/support.hpp"

namespace tbhub::master {
namespace {

OidcConfig oidc_with(const std::string& keys) {
  return read_config(
             Setting::from_yaml("oidc: {idp_sso_url: 'https://id', client_id: a, " + keys + "}", "m.yaml"))
      .oidc;
}

void sign_on_with(const OidcConfig& config, const std::string& more_claims, bool has_signed_on = false) {
  Json claims{{"iss", "https://id"}, {"sub", "1"}, {"email", "ada@Example.org"}, {"login", "ada"}};
  claims.update(parse_json(more_claims));
  require_admissible(person_in(claims, config), config, has_signed_on);
}

}  // namespace

TEST_CASE("single sign-on makes accounts only if the operator has said for whom") {
  CHECK_FALSE(oidc_with("admin_groups: a").adds_users);
  CHECK(oidc_with("allowed_domains: example.org").adds_users);
  CHECK(oidc_with("required_groups: [ml]").adds_users);
  CHECK(oidc_with("auto_provision_users: true").adds_users);
  CHECK_FALSE(oidc_with("required_groups: [ml], auto_provision_users: false").adds_users);
  CHECK_THROWS_WITH(oidc_with("allowed_domains: []"), says("name at least one"));
  CHECK_THROWS_WITH(oidc_with("required_groups: "), says("it has no value"));
  CHECK_THROWS_WITH(oidc_with("allowed_domains: '*.example.org'"), says("whole domain names"));
}

TEST_CASE("an allowed domain counts only whole, verified, and at Google for an organisation's account") {
  const OidcConfig config = oidc_with("allowed_domains: ['@EXAMPLE.org'], authentication_claim: login");
  CHECK_NOTHROW(sign_on_with(config, "{}"));
  CHECK_NOTHROW(sign_on_with(config, R"({"iss": "https://accounts.google.com", "hd": "example.org"})"));
  for (const std::string claims :
       {R"({"email": "ada@notexample.org"})", R"({"email": "ada@example.org@example.net"})",
        R"({"email": "example.org"})", R"({"email_verified": false})",
        R"({"iss": "https://accounts.google.com"})"}) {
    CHECK_THROWS_WITH(sign_on_with(config, claims, true), says("oidc.allowed_domains"));
  }
}

TEST_CASE("a missing groups claim lets no newcomer in, and shuts no user out") {
  const OidcConfig config = oidc_with("required_groups: [ml, vision]");
  CHECK_NOTHROW(sign_on_with(config, R"({"groups": ["x", "vision"]})"));
  CHECK_NOTHROW(sign_on_with(config, R"({"groups": "ml"})"));
  CHECK_THROWS_WITH(sign_on_with(config, R"({"groups": []})", true), says("in none of"));
  CHECK_THROWS_WITH(sign_on_with(config, "{}"), says("sent no claim 'groups'"));
  CHECK_NOTHROW(sign_on_with(config, "{}", true));
}

}  // namespace tbhub::master
