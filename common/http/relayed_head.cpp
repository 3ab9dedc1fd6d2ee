#include "common/http/relayed_head.hpp"

namespace tbhub::http {
namespace {

/// These headers describe one connection or the body's framing.
constexpr std::array<std::string_view, 11> kHopByHop{"Connection",
                                                     "Keep-Alive",
                                                     "Proxy-Authenticate",
                                                     "Proxy-Authorization",
                                                     "Proxy-Connection",
                                                     "TE",
                                                     "Trailer",
                                                     "Upgrade",
                                                     "Transfer-Encoding",
                                                     "Content-Length",
                                                     "Expect"};

/// These headers would let a board affect more than its own response.
constexpr std::array<std::string_view, 9> kSiteWide{"Set-Cookie",
                                                    "Clear-Site-Data",
                                                    "Strict-Transport-Security",
                                                    "Alt-Svc",
                                                    "Service-Worker-Allowed",
                                                    "Access-Control-Allow-Credentials",
                                                    "NEL",
                                                    "Report-To",
                                                    "WWW-Authenticate"};

/// Most headers are ruled out by their length and their first letter.
template <const auto& Names>
bool is_among(std::string_view name) {
  static constexpr std::array kInitialsByLength = [] {
    std::array<std::uint32_t, 64> initials{};
    for (const std::string_view listed : Names) initials.at(listed.size()) |= 1U << listed[0] % 32;
    return initials;
  }();
  return (kInitialsByLength[name.size() % 64] >> (name[0] & 31) & 1) != 0 &&
         std::ranges::any_of(Names,
                             [name](std::string_view listed) { return equal_ignoring_case(name, listed); });
}

bool is_site_wide(std::string_view name) {
  // nginx would serve any of its own locations in the response's place.
  constexpr std::string_view kAccelerate = "X-Accel-";
  return is_among<kSiteWide>(name) || (name.size() > 1 && name[1] == '-' &&
                                       equal_ignoring_case(name.substr(0, kAccelerate.size()), kAccelerate));
}

/// Calls `take` with each header that is meant for more than this hop.
template <class AnyHeaders, class Take>
void for_each_end_to_end(const AnyHeaders& headers, const Take& take) {
  std::vector<std::string_view> named;
  for (const auto& header : headers) {
    if (!is_named(header, "Connection") || header.value == "keep-alive") continue;
    for (const std::string_view name : split(header.value, ',')) {
      // A client must not be able to strip what a router has set.
      if (!equal_ignoring_case(trim(name).substr(0, 6), "tbhub-")) named.push_back(trim(name));
    }
  }
  for (const auto& header : headers) {
    const auto matches = [&header](std::string_view name) { return is_named(header, name); };
    if (!is_among<kHopByHop>(header.name) && std::ranges::none_of(named, matches)) take(header);
  }
}

void append_framing(std::string& head, const boost::optional<std::uint64_t>& length, bool chunked) {
  if (chunked) head += "Transfer-Encoding: chunked\r\n";
  if (length) head.append("Content-Length: ").append(std::to_string(*length)).append("\r\n");
}

void append_upgrade(std::string& head, std::string_view protocol) {
  append_header(head, "Connection", "Upgrade");
  append_header(head, "Upgrade", protocol);
}

}  // namespace

std::string_view header_of(const ResponseParser& response, std::string_view name) {
  const auto found = std::ranges::find_if(
      response.headers, [name](const HeaderView& header) { return is_named(header, name); });
  return found == response.headers.end() ? "" : found->value;
}

std::string relayed_head(const Request& request, const RequestParser& parser, const Relay& plan,
                         bool upgrade) {
  std::string head =
      request_line(request.method, std::string_view(request.target).substr(plan.prefix.size()));
  if (upgrade) append_upgrade(head, request.headers.get("Upgrade"));
  for_each_end_to_end(request.headers, [&](const Header& header) {
    if (plan.is_withheld != nullptr && plan.is_withheld(header)) return;
    if (!plan.buffering.run || !is_named(header, "Accept-Encoding"))
      append_header(head, header.name, header.value);
  });
  head += plan.added_headers;
  append_framing(head, parser.content_length(), parser.chunked());
  head += "\r\n";
  return head;
}

std::string relayed_head(const ResponseParser& response, const Relay& plan, bool chunked) {
  std::string head = status_line(response.status);
  if (response.status == 101) append_upgrade(head, header_of(response, "Upgrade"));
  for_each_end_to_end(response.headers, [&](const HeaderView& header) {
    if (!plan.to_peer && is_site_wide(header.name)) return;
    if (is_named(header, "Location") && header.value.starts_with('/') && !header.value.starts_with("//"))
      return append_header(head, header.name,
                           std::string(plan.outer_prefix) + plan.prefix + std::string(header.value));
    append_header(head, header.name, header.value);
  });
  if (plan.response_headers != nullptr) append_headers(head, *plan.response_headers);
  append_framing(head, response.content_length(), chunked);
  return head;
}

Headers relayed_headers(const ResponseParser& response, const Relay& plan) {
  Headers headers;
  for_each_end_to_end(response.headers, [&](const HeaderView& header) {
    if (plan.to_peer || !is_site_wide(header.name)) headers.add(header.name, header.value);
  });
  if (plan.response_headers != nullptr)
    headers.insert(headers.end(), plan.response_headers->begin(), plan.response_headers->end());
  return headers;
}

}  // namespace tbhub::http
