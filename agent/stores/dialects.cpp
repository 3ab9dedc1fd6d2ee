#include "agent/stores/dialects.hpp"

#include <array>
#include <nlohmann/json.hpp>

namespace tbhub::agent {
namespace {

struct Cause {
  /// Separated by `|`.
  std::string_view signs;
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
     Code::PermissionDenied, "no permission; let the store's credentials list and read it"},
    {"SlowDown|ServerBusy|StatusCode: 503|StatusCode: 429|Error 503|Error 429|rate limit token",
     Code::Unavailable, "the store is throttling or overloaded; it is tried again"},
    {"connection refused|no such host|no route to host|network is unreachable|connection reset|i/o timeout|"
     "timeout awaiting|deadline exceeded|x509|dial tcp|server closed|: EOF",
     Code::Unavailable, "the store is unreachable; check its endpoint_url and the agent's network"},
}};

std::string without_secrets(std::string text, const protocol::Store& store) {
  for (const std::string& secret : store.secrets()) {
    for (std::size_t at = 0; !secret.empty() && (at = text.find(secret, at)) != std::string::npos;) {
      text.replace(at++, secret.size(), "*");
    }
  }
  // A URL's query may hold a signature. Nothing after it, or after a request's ID, helps the user.
  return text.substr(0, std::min(text.find('?'), text.find(", RequestID")));
}

}  // namespace

Json remote_definition(const protocol::Store& store) {
  const std::string scheme = protocol::split_uri(store.prefix).value().scheme;
  const bool ambient = !store.anonymous && join(store.secrets(), "").empty();
  std::map<std::string, std::string> options{{"env_auth", ambient ? "true" : "false"}, {"encoding", "Dot"}};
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
    for (const std::string_view sign : split(cause.signs, '|')) {
      if (text.find(sign) == std::string::npos) continue;
      return {cause.code, "{}: {}{}", quote(uri), cause.text,
              cause.code == Code::NotFound ? "" : fmt::format(" ({})", sign)};
    }
  }
  return {Code::FailedPrecondition, "{}: the store failed with {}", quote(uri),
          quote(without_secrets(std::move(text), store))};
}

std::string path_of_key(std::string_view listed) {
  constexpr std::string_view kQuote = "\u201b";
  constexpr std::string_view kControlPictures = "\xe2\x90";
  constexpr unsigned char kDeletePicture = 0xa1;
  Strings parts;
  for (std::string_view part : split(listed, '/')) {
    std::string name;
    while (!part.empty()) {
      const auto last = static_cast<unsigned char>(part.size() < 3 ? 0 : part[2]);
      if (part.starts_with(kQuote) && part.size() >= 2 * kQuote.size()) {
        name += part.substr(kQuote.size(), kQuote.size());
        part.remove_prefix(2 * kQuote.size());
      } else if (part.starts_with(kControlPictures) &&
                 ((last > 0x80 && last < 0xa0) || last == kDeletePicture)) {
        name += static_cast<char>(last == kDeletePicture ? 0x7f : last - 0x80);
        part.remove_prefix(3);
      } else {
        name += part.front() == '\0' ? '_' : part.front();
        part.remove_prefix(1);
      }
    }
    parts.push_back(name == "." ? "\uff0e" : name == ".." ? "\uff0e\uff0e" : name);
  }
  return join(parts, "/");
}

}  // namespace tbhub::agent
