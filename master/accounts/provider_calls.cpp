#include "master/accounts/provider_calls.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>

#include "common/base/crypto.hpp"
#include "common/http/client.hpp"

namespace tbhub::master {
namespace {

constexpr Duration kProviderTimeout = 10s;
constexpr std::size_t kMaxAnswerBytes = kMiB;
/// A page holds 999 groups.
constexpr int kMaxGraphPages = 12;

std::string text_at(const Json& object, const char* key) {
  return object.contains(key) && object[key].is_string() ? object[key].get<std::string>() : "";
}

std::string refusal_in(std::string text, const Strings& secrets) {
  for (const std::string& secret : secrets) boost::replace_all(text, secret, "*");
  const Json body = Json::parse(text, nullptr, false);
  // Microsoft Graph has a form of its own.
  if (body.contains("error") && body["error"].is_object())
    return describe_refusal(text_at(body["error"], "code"), text_at(body["error"], "message"));
  return describe_refusal(text_at(body, "error"), text_at(body, "error_description"));
}

bool names_groups_by_id(const OidcConfig& config) {
  return std::ranges::all_of(config.required_groups, looks_like_uuid) &&
         std::ranges::all_of(config.admin_groups, looks_like_uuid) &&
         std::ranges::all_of(config.groups, looks_like_uuid, &GroupRule::group);
}

}  // namespace

std::string describe_refusal(std::string_view code, std::string_view description) {
  const std::string_view line = trim(first_line(description));
  return quote(line.empty() ? std::string(code) : fmt::format("{}: {}", code, line));
}

Json call_provider(const OidcConfig& config, const std::string& url, http::Request request,
                   const Strings& secrets) {
  http::Url place = http::parse_url(url);
  if (!place.address.tls && !http::is_loopback(place.address.host))
    throw Error(Code::FailedPrecondition, "the identity provider's {} does not use https", quote(url));
  place.address.trust.ca_file = config.ca_file;
  place.address.may_use_proxy = true;
  request.target = place.target;
  request.headers.add("Accept", "application/json");
  request.headers.add("User-Agent", "tbhub");
  const http::Response response =
      http::fetch(place.address, request, {.timeout = kProviderTimeout, .max_body_bytes = kMaxAnswerBytes});
  if (response.status == 200) return parse_json(response.body);
  throw Error(
      Code::FailedPrecondition,
      "the identity provider answered {} {} at {}; try again, or have the master's oidc settings checked",
      response.status, refusal_in(response.body, secrets), quote(url));
}

Json call_provider_as(const OidcConfig& config, const std::string& url, const std::string& access_token) {
  return call_provider(config, url, {.headers = {{"Authorization", "Bearer " + access_token}}},
                       {access_token});
}

bool has_groups_overage(const Json& claims, const OidcConfig& config) {
  return claims.value("_claim_names", Json()).contains(config.groups_claim) || claims.contains("hasgroups");
}

Strings groups_from_graph(const OidcConfig& config, const std::string& graph_host,
                          const std::string& access_token) {
  // With the right to read only the person's own profile, Graph gives no names, so no rule would match.
  if (!names_groups_by_id(config))
    throw Error(Code::FailedPrecondition,
                "the oidc settings name groups, but Graph tells only their object IDs");
  const std::string origin = fmt::format("https://{}/", graph_host);
  std::string url = origin + "v1.0/me/transitiveMemberOf?$select=id&$top=999";
  Strings groups;
  for (int page = 0; page < kMaxGraphPages && url.starts_with(origin); ++page) {
    const Json answer = call_provider_as(config, url, access_token);
    for (const Json& group : answer.at("value")) groups.push_back(group.at("id"));
    url = text_at(answer, "@odata.nextLink");
    if (url.empty()) return groups;
  }
  throw Error(Code::FailedPrecondition, "the list of groups does not end within {} pages at {}",
              kMaxGraphPages, origin);
}

}  // namespace tbhub::master
