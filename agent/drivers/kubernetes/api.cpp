#include "agent/drivers/kubernetes/api.hpp"

#include <nlohmann/json.hpp>

namespace tbhub::agent::kubernetes {
namespace {

/// A connection that has died in silence is noticed this soon.
constexpr Duration kWatchLength = 60s;
constexpr Duration kWatchMargin = 15s;
constexpr std::size_t kMaxEventBytes = 4 * kMiB;

Code code_of(int status) {
  if (status == 404 || status == 410) return Code::NotFound;
  if (status == 409) return Code::AlreadyExists;
  // A token may be in the middle of its rotation.
  return status == 401 || status == 429 || status >= 500 ? Code::Unavailable : Code::FailedPrecondition;
}

Error error_in(const Json& status, int code) {
  // Two requests have met at a quota's counter.
  if (status.is_object() && status.value("reason", "") == "Conflict")
    return {Code::Unavailable, "{}", status.value("message", "")};
  return {code_of(code), "Kubernetes answered {}: {}", code,
          status.is_object() ? status.value("message", "") : ""};
}

}  // namespace

Api::Api(const KubernetesSettings& settings, const Path& scratch)
    : credentials_(settings, scratch),
      name_space_(settings.name_space.empty() ? credentials_.current().name_space : settings.name_space) {}

std::string Api::path_of(std::string_view resource) const {
  return fmt::format("/api/v1/namespaces/{}/{}", http::percent_encode(name_space_), resource);
}

std::string Api::call(const char* method, const std::string& path, const std::string& body,
                      const http::FetchOptions& options) {
  const ApiCredentials::Access access = credentials_.current();
  http::Request request{method, path, {{"Content-Type", "application/json"}, {"User-Agent", "tbhub"}}, body};
  if (!access.token.empty()) request.headers.add("Authorization", "Bearer " + access.token);
  http::Response response = http::fetch(access.server, request, options);
  if (response.status == 401) credentials_.forget_token();
  if (response.status >= 300) throw error_in(Json::parse(response.body, nullptr, false), response.status);
  return std::move(response.body);
}

Json Api::get(const std::string& path, const std::stop_token& stop) {
  return parse_json(call("GET", path, "", {.stop = stop}));
}

Json Api::create(const std::string& path, const Json& object, const std::stop_token& stop) {
  // Otherwise a misspelt key of the pod template would be dropped without a word.
  return parse_json(call("POST", path + "?fieldValidation=Strict", dump_json(object), {.stop = stop}));
}

void Api::remove(const std::string& path, const std::stop_token& stop) {
  try {
    call("DELETE", path, "", {.stop = stop});
  } catch (const Error& error) {
    if (error.code() != Code::NotFound) throw;
  }
}

void Api::watch(const std::string& path, const std::function<void(const Json&)>& take,
                const std::stop_token& stop) {
  LineSplitter lines(kMaxEventBytes);
  const auto on_body = [&](std::string_view bytes) {
    for (const std::string& line : lines.feed(bytes)) {
      const Json event = parse_json(line);
      if (event.at("type") == "ERROR")
        throw error_in(event.at("object"), event.at("object").value("code", 0));
      take(event);
    }
  };
  call("GET",
       fmt::format("{}&watch=true&allowWatchBookmarks=true&timeoutSeconds={}", path, kWatchLength / 1s), "",
       {kWatchLength + kWatchMargin, stop, on_body});
}

Strings Api::missing_rights() {
  Strings missing;
  for (const std::string right :
       {"create pods", "delete pods", "list pods", "watch pods", "create secrets"}) {
    const std::vector<std::string_view> words = split(right, ' ');
    const Json attributes{{"namespace", name_space_}, {"verb", words[0]}, {"resource", words[1]}};
    const Json review = create("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
                               {{"spec", {{"resourceAttributes", attributes}}}}, {});
    if (!review.at("status").value("allowed", false)) missing.push_back(right);
  }
  return missing;
}

}  // namespace tbhub::agent::kubernetes
