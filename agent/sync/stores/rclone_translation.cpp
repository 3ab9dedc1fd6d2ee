#include "agent/sync/stores/rclone_translation.hpp"

#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>

#include "common/base/paths.hpp"
#include "common/base/process.hpp"

namespace tbhub::agent {
namespace {

struct Cause {
  /// Any of these texts, which `|` separates, shows the cause.
  std::string_view patterns;
  Code code;
  std::string_view text;
};

constexpr std::array<Cause, 9> kCauses{{
    {"InvalidAccessKeyId|SignatureDoesNotMatch|InvalidToken|ExpiredToken|AuthenticationFailed|"
     "InvalidAuthenticationInfo|invalid_grant|Error 401",
     Code::Unauthenticated, "the key is wrong or has expired; correct the store's credentials"},
    {"failed to refresh cached credentials|could not find default credentials|DefaultAzureCredential|"
     "error processing credentials|no authentication method",
     Code::Unauthenticated,
     "no usable credentials were found; give the store a key, or the agent a cloud identity"},
    {"NoSuchBucket|ContainerNotFound|directory not found", Code::NotFound,
     "there is no such bucket; check its name"},
    {"InvalidObjectState|Object in GLACIER|BlobArchived", Code::FailedPrecondition,
     "the object is archived; restore it in the store"},
    {"AuthorizationHeaderMalformed|IllegalLocationConstraint|StatusCode: 301", Code::FailedPrecondition,
     "the bucket is in another region; set the store's region"},
    {"AccessDenied|Forbidden|Error 403|AuthorizationPermissionMismatch|AuthorizationFailure|"
     "NoAuthenticationInformation",
     Code::PermissionDenied,
     "no permission; let the store's credentials list and read it, and write a job's output"},
    {"SlowDown|ServerBusy|Throttling|StatusCode: 503|StatusCode: 429|Error 503|Error 429|"
     "RESPONSE 503|RESPONSE 429|rate limit token",
     Code::Unavailable, "the store is throttling or overloaded; it is tried again"},
    // The three clouds' libraries each have their own way to write a status.
    {"RequestTimeout|StatusCode: 408|StatusCode: 500|StatusCode: 502|StatusCode: 504|api error InternalError|"
     "Error 408|Error 500|Error 502|Error 504|response code 408|response code 50|"
     "RESPONSE 408|RESPONSE 500|RESPONSE 502|RESPONSE 504",
     Code::Unavailable, "the store had a fault of its own; it is tried again"},
    {"connection refused|no such host|no route to host|network is unreachable|connection reset|i/o timeout|"
     "timeout awaiting|handshake timeout|deadline exceeded|x509|dial tcp|server closed|broken pipe|: EOF|"
     "unexpected EOF|closed network connection|stream error|GOAWAY",
     Code::Unavailable, "the store is unreachable; check its endpoint_url and the agent's network"},
}};

std::string redact_secrets(std::string text, const protocol::Store& store) {
  for (const std::string& secret : store.secrets()) boost::replace_all(text, secret, "*");
  // A URL's query may hold a signature.
  for (std::size_t at = text.find('?'); at != std::string::npos; at = text.find('?', at))
    text.erase(at, text.find_first_of(" \"\n", at) - at);
  return text;
}

/// Returns what lies between the first `open` and the next `close`, or the end.
std::string_view text_between(std::string_view text, std::string_view open, std::string_view close) {
  const std::size_t begin = text.find(open);
  if (begin == std::string_view::npos) return "";
  text.remove_prefix(begin + open.size());
  return text.substr(0, text.find(close));
}

/// Returns the store's own code and message. The rest differs at each try, and helps nobody.
std::string words_of_store(std::string_view text) {
  if (const std::string_view azure = text_between(text, "ERROR CODE: ", "\n"); !azure.empty()) {
    const std::string_view message = first_line(text_between(text, "<Message>", "</Message>"));
    return message.empty() ? std::string(azure) : fmt::format("{}: {}", azure, message);
  }
  for (const std::string_view mark : {"api error ", "googleapi: "}) {
    if (const std::string_view words = text_between(text, mark, "\n"); !words.empty())
      return std::string(words);
  }
  const std::string_view after_ids = text_between(text_between(text, "HostID: ", "\n"), ", ", "\n");
  return std::string(after_ids);
}

using Options = std::map<std::string, std::string>;

Options s3_options(const protocol::Store& store, bool is_oss) {
  const bool is_amazon = store.endpoint.empty() || store.endpoint.ends_with(".amazonaws.com");
  // Only for an unknown provider does rclone let the style of address be chosen.
  const bool is_known = store.addressing_style != "path" && (is_oss || is_amazon);
  // rclone ignores the variable, which tells where the agent's own identity is at home.
  const std::string agents_region =
      store.endpoint.empty() && store.access_key.empty() ? environment("AWS_REGION") : "";
  return {{"provider", !is_known ? "Other"
                       : is_oss  ? "Alibaba"
                                 : "AWS"},
          {"force_path_style", store.addressing_style == "virtual" ? "false" : ""},
          {"endpoint", store.endpoint},
          {"region", store.region.empty() ? agents_region : store.region},
          {"access_key_id", store.access_key},
          {"secret_access_key", store.secret_key},
          {"session_token", store.session_token},
          {"requester_pays", store.requester_pays ? "true" : ""},
          {"server_side_encryption", store.encryption},
          {"sse_kms_key_id", store.kms_key_id},
          // A bucket that KMS encrypts by default gives ETags that are no MD5, so this check would fail each
          // large upload. The store still checks the MD5 of each part.
          {"use_multipart_etag", "false"}};
}

}  // namespace

Json remote_definition(const protocol::Store& store) {
  const std::string scheme = protocol::split_uri(store.prefix).value().scheme;
  const bool uses_agents_identity = !store.anonymous && join(store.secrets(), "").empty();
  // This encoding is rclone's internal one, so rclone translates no key.
  Options options{{"env_auth", uses_agents_identity ? "true" : "false"}, {"encoding", "Slash,Dot,Ctl,Del"}};
  std::string type = "s3";
  if (scheme == "gs") {
    type = "google cloud storage";
    const bool complete = store.endpoint.empty() || store.endpoint.ends_with("/storage/v1");
    options.insert(
        {{"endpoint", store.endpoint.empty() ? "" : store.endpoint + (complete ? "/" : "/storage/v1/")},
         {"anonymous", store.anonymous ? "true" : "false"},
         {"user_project", store.billing_project},
         {"service_account_credentials", store.secret_key}});
  } else if (scheme == "azure") {
    type = "azureblob";
    options.insert({{"endpoint", store.endpoint},
                    {"account", store.account},
                    {"key", store.secret_key},
                    {"sas_url", store.sas_url},
                    {"connection_string", store.connection_string}});
  } else {
    options.merge(s3_options(store, scheme == "oss"));
  }
  std::erase_if(options, [](const auto& option) { return option.second.empty(); });
  return {{"type", type}, {"parameters", options}};
}

Error explain_failure(std::string text, const protocol::Store& store, const std::string& uri) {
  const std::string words = redact_secrets(words_of_store(text), store);
  for (const Cause& cause : kCauses) {
    for (const std::string_view pattern : split(cause.patterns, '|')) {
      if (text.find(pattern) == std::string::npos) continue;
      if (cause.code == Code::NotFound) return {cause.code, "{}: {}", quote(uri), cause.text};
      return {cause.code, "{}: {} ({})", quote(uri), cause.text,
              words.empty() ? std::string(pattern) : quote(words)};
    }
  }
  return {Code::FailedPrecondition, "{}: the store failed with {}", quote(uri),
          quote(words.empty() ? redact_secrets(std::move(text), store) : words)};
}

std::string path_of_key(std::string_view key) {
  const std::vector<std::string_view> parts = split(key, '/');
  if (contains(parts, ".") || contains(parts, "..") || contains(key, '\0')) return "";
  return normal_path(key).substr(1);
}

}  // namespace tbhub::agent
