#include "agent/sync/stores/rclone_translation.hpp"

#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>

#include "common/base/paths.hpp"

namespace tbhub::agent {
namespace {

struct Cause {
  /// Any of these texts, which `|` separates, shows the cause.
  std::string_view patterns;
  Code code;
  std::string_view text;
};

constexpr std::array<Cause, 6> kCauses{{
    {"InvalidAccessKeyId|SignatureDoesNotMatch|InvalidToken|ExpiredToken|AuthenticationFailed|"
     "InvalidAuthenticationInfo|invalid_grant|Error 401",
     Code::Unauthenticated, "the key is wrong or has expired; correct the store's credentials"},
    {"failed to refresh cached credentials|could not find default credentials|DefaultAzureCredential|"
     "error processing credentials|no authentication method",
     Code::Unauthenticated,
     "no usable credentials were found; give the store a key, or the agent a cloud identity"},
    {"NoSuchBucket|ContainerNotFound|directory not found", Code::NotFound,
     "there is no such bucket; check its name"},
    {"AccessDenied|Forbidden|Error "
     "403|AuthorizationPermissionMismatch|AuthorizationFailure|NoAuthenticationInformation",
     Code::PermissionDenied,
     "no permission; let the store's credentials list and read it, and write a job's output"},
    {"SlowDown|ServerBusy|StatusCode: 503|StatusCode: 429|Error 503|Error 429|rate limit token",
     Code::Unavailable, "the store is throttling or overloaded; it is tried again"},
    {"connection refused|no such host|no route to host|network is unreachable|connection reset|i/o timeout|"
     "timeout awaiting|deadline exceeded|x509|dial tcp|server closed|: EOF",
     Code::Unavailable, "the store is unreachable; check its endpoint_url and the agent's network"},
}};

std::string redact_secrets(std::string text, const protocol::Store& store) {
  for (const std::string& secret : store.secrets()) boost::replace_all(text, secret, "*");
  // A URL's query may hold a signature. Nothing after it, or after a request's ID, helps the user.
  return text.substr(0, std::min(text.find('?'), text.find(", RequestID")));
}

}  // namespace

Json remote_definition(const protocol::Store& store) {
  const std::string scheme = protocol::split_uri(store.prefix).value().scheme;
  const bool uses_agents_identity = !store.anonymous && join(store.secrets(), "").empty();
  // This encoding is rclone's internal one, so rclone translates no key.
  std::map<std::string, std::string> options{{"env_auth", uses_agents_identity ? "true" : "false"},
                                             {"encoding", "Slash,Dot,Ctl,Del"}};
  std::string type = "s3";
  if (scheme == "gs") {
    type = "google cloud storage";
    const bool complete = store.endpoint.empty() || store.endpoint.ends_with("/storage/v1");
    options.insert(
        {{"endpoint", store.endpoint.empty() ? "" : store.endpoint + (complete ? "/" : "/storage/v1/")},
         {"anonymous", store.anonymous ? "true" : "false"},
         {"service_account_credentials", store.secret_key}});
  } else if (scheme == "azure") {
    type = "azureblob";
    options.insert({{"endpoint", store.endpoint},
                    {"account", store.account},
                    {"key", store.secret_key},
                    {"sas_url", store.sas_url},
                    {"connection_string", store.connection_string}});
  } else {
    const bool is_amazon = store.endpoint.empty() || store.endpoint.ends_with(".amazonaws.com");
    options.insert({{"provider", scheme == "oss" ? "Alibaba"
                                 : is_amazon     ? "AWS"
                                                 : "Other"},
                    {"endpoint", store.endpoint},
                    {"region", store.region},
                    {"access_key_id", store.access_key},
                    {"secret_access_key", store.secret_key},
                    {"session_token", store.session_token}});
  }
  std::erase_if(options, [](const auto& option) { return option.second.empty(); });
  return {{"type", type}, {"parameters", options}};
}

Error explain_failure(std::string text, const protocol::Store& store, const std::string& uri) {
  for (const Cause& cause : kCauses) {
    for (const std::string_view pattern : split(cause.patterns, '|')) {
      if (text.find(pattern) == std::string::npos) continue;
      return {cause.code, "{}: {}{}", quote(uri), cause.text,
              cause.code == Code::NotFound ? "" : fmt::format(" ({})", pattern)};
    }
  }
  return {Code::FailedPrecondition, "{}: the store failed with {}", quote(uri),
          quote(redact_secrets(std::move(text), store))};
}

std::string path_of_key(std::string_view key) {
  const std::vector<std::string_view> parts = split(key, '/');
  if (contains(parts, ".") || contains(parts, "..") || contains(key, '\0')) return "";
  return normal_path(key).substr(1);
}

}  // namespace tbhub::agent
