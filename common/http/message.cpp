#include "common/http/message.hpp"

#include <boost/beast/http/rfc7230.hpp>
#include <nlohmann/json.hpp>

#include <array>

#include "common/base/crypto.hpp"
#include "common/base/json.hpp"
#include "common/base/text.hpp"

namespace tbhub::http {
namespace {

struct ErrorKind {
  Code code;
  int status;
  std::string_view reason;
};

constexpr std::array kErrorKinds{
    ErrorKind{Code::Internal, 500, "Internal"},
    ErrorKind{Code::InvalidArgument, 400, "InvalidArgument"},
    ErrorKind{Code::FailedPrecondition, 400, "FailedPrecondition"},
    ErrorKind{Code::Unauthenticated, 401, "Unauthenticated"},
    ErrorKind{Code::PermissionDenied, 403, "PermissionDenied"},
    ErrorKind{Code::NotFound, 404, "NotFound"},
    ErrorKind{Code::AlreadyExists, 409, "AlreadyExists"},
    ErrorKind{Code::ResourceExhausted, 429, "ResourceExhausted"},
    ErrorKind{Code::Unimplemented, 501, "Unimplemented"},
    ErrorKind{Code::Unavailable, 503, "Unavailable"},
    ErrorKind{Code::DeadlineExceeded, 504, "DeadlineExceeded"},
};

template <class Field>
const ErrorKind& kind_with(Field ErrorKind::* field, Field value) {
  const auto* found = std::ranges::find(kErrorKinds, value, field);
  return found == kErrorKinds.end() ? kErrorKinds.front() : *found;
}

std::string_view cookie_name(std::string_view pair) { return trim(pair.substr(0, pair.find('='))); }

}  // namespace

std::string_view Headers::get(std::string_view name) const {
  for (const Header& header : *this) {
    if (is_named(header, name)) return header.value;
  }
  return {};
}

void Headers::add(std::string_view name, std::string_view value) {
  push_back({std::string(name), std::string(value)});
}

void Headers::set(std::string_view name, std::string_view value) {
  remove(name);
  add(name, value);
}

void Headers::remove(std::string_view name) {
  std::erase_if(*this, [name](const Header& header) { return is_named(header, name); });
}

void append_header(std::string& head, std::string_view name, std::string_view value) {
  head.append(name).append(": ").append(value);
  // The search is far quicker than the replacement, which is hardly ever needed.
  if (value.find('\r') != std::string_view::npos || value.find('\n') != std::string_view::npos)
    std::replace_if(
        head.end() - std::ssize(value), head.end(), [](char c) { return c == '\r' || c == '\n'; }, ' ');
  head.append("\r\n");
}

std::string_view Request::query() const {
  return std::string_view(target).substr(std::min(path().size() + 1, target.size()));
}

std::string_view Request::bearer_token() const {
  constexpr std::string_view kScheme = "Bearer ";
  const std::string_view value = headers.get("Authorization");
  return equal_ignoring_case(value.substr(0, kScheme.size()), kScheme) ? trim(value.substr(kScheme.size()))
                                                                       : "";
}

std::vector<std::string_view> Request::cookies(std::string_view name) const {
  std::vector<std::string_view> values;
  for (const Header& header : headers) {
    if (!is_named(header, "Cookie")) continue;
    for (const std::string_view pair : split(header.value, ';')) {
      if (cookie_name(pair) == name) values.push_back(trim(pair.substr(pair.find('=') + 1)));
    }
  }
  return values;
}

std::string Request::cookies_without(bool (*is_dropped)(std::string_view name)) const {
  Strings kept;
  for (const Header& header : headers) {
    if (!is_named(header, "Cookie")) continue;
    for (const std::string_view pair : split(header.value, ';')) {
      if (!is_dropped(cookie_name(pair))) kept.emplace_back(trim(pair));
    }
  }
  return join(kept, "; ");
}

bool Request::is_from_browser() const {
  return !headers.get("Sec-Fetch-Site").empty() || headers.get("User-Agent").starts_with("Mozilla/");
}

bool Request::is_navigation() const {
  // Browsers send the Sec-Fetch headers only to HTTPS and loopback addresses.
  return method == "GET" && (headers.get("Sec-Fetch-Mode") == "navigate" ||
                             headers.get("Accept").find("text/html") != std::string_view::npos);
}

bool Request::accepts_gzip() const {
  for (const auto& [coding, parameters] : boost::beast::http::ext_list(headers.get("Accept-Encoding"))) {
    if (!equal_ignoring_case(coding, "gzip")) continue;
    const auto weight = parameters.begin();
    // Boost 1.81 gives a last item without parameters those of the item before it.
    const bool has_weight = weight != parameters.end() && weight->first.data() > coding.data();
    return !has_weight || weight->second.find_first_of("123456789") != std::string_view::npos;
  }
  return false;
}

Response json_response(std::string body) {
  return {.headers = {{"Content-Type", "application/json"},
                      {"Cache-Control", "no-store"},
                      {"X-Content-Type-Options", "nosniff"}},
          .body = std::move(body)};
}

Response redirect(int status, std::string_view location) {
  return {.status = status, .headers = {{"Location", std::string(location)}, {"Cache-Control", "no-store"}}};
}

Response error_response(const Error& error, int status) {
  const ErrorKind& kind = kind_with(&ErrorKind::code, error.code());
  Json fields{{"code", kind.code}, {"reason", kind.reason}, {"error", error.what()}};
  if (error.field() != nullptr) fields["field"] = error.field();
  Response response = json_response(dump_json({{"error", std::move(fields)}}) + "\n");
  response.status = status == 0 ? kind.status : status;
  return response;
}

std::string Request::ensure_id() {
  constexpr std::size_t kMaxIdBytes = 64;
  constexpr std::size_t kOwnIdBytes = 16;
  const std::string_view given = headers.get(kRequestIdHeader);
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  if (given.empty() || given.size() > kMaxIdBytes || !std::ranges::all_of(given, is_plain))
    headers.set(kRequestIdHeader, digest(random_uuid()).substr(0, kOwnIdBytes));
  return std::string(headers.get(kRequestIdHeader));
}

std::string with_request_id(std::string body, std::string_view id) {
  // A body of another shape, such as a page or one of Vertex AI's errors, stays as it is.
  Json document = Json::parse(body, nullptr, false);
  const auto fields = document.find("error");
  if (fields == document.end() || !fields->contains("reason")) return body;
  (*fields)["requestId"] = id;
  return dump_json(document) + "\n";
}

Error error_of(const Response& response) {
  try {
    const Json error = parse_json(response.body).at("error");
    // Several codes share a status, so only the body tells them apart.
    const Code code = kind_with(&ErrorKind::code, error.at("code").get<Code>()).code;
    // The cause is only in the server's log.
    const std::string id = code == Code::Internal ? error.value("requestId", "") : "";
    return {code, "{}{}", error.at("error").get<std::string>(), id.empty() ? "" : " (request " + id + ")"};
  } catch (const std::exception&) {
    // A proxy answers with these while it cannot reach the master behind it.
    if (response.status >= 502 && response.status <= 504)
      return {Code::Unavailable, "a proxy before the master answered {} with {}", response.status,
              quote(trim(response.body))};
    return {kind_with(&ErrorKind::status, response.status).code,
            "the server answered {} with {}; is it a tbhub master?", response.status,
            quote(trim(response.body))};
  }
}

}  // namespace tbhub::http
