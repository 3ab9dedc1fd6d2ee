#include "master/http/site.hpp"

#include "common/base/crypto.hpp"
#include "common/http/url.hpp"

namespace tbhub::master {
namespace {

/// Browsers accept a cookie with this prefix only over TLS, and for a single host.
constexpr std::string_view kHostOnlyPrefix = "__Host-";

/// Returns the port with its colon, or nothing.
std::string_view port_of(std::string_view authority) {
  return authority.substr(http::host_of(authority).size());
}

std::string_view authority_of(std::string_view url) {
  const std::size_t scheme_end = url.find("://");
  if (scheme_end == std::string_view::npos) return "";
  url.remove_prefix(scheme_end + 3);
  return url.substr(0, url.find('/'));
}

bool is_under(std::string_view target, std::string_view prefix) {
  return target.starts_with(prefix) &&
         (target.size() == prefix.size() || contains(std::string_view("/?#"), target[prefix.size()]));
}

}  // namespace

bool Site::is_secure(const http::Request& request) const {
  return request.secure || external_url.starts_with("https://");
}

std::string Site::master_url(const http::Request& request) const {
  const std::string_view host = request.headers.get("Host");
  if (!external_url.empty() || host.empty()) return external_url;
  const std::string_view scheme = request.secure ? "https" : "http";
  if (label_of(request).empty()) return fmt::format("{}://{}", scheme, host);
  return http::is_loopback(http::host_of(board_domain))
             ? fmt::format("{}://127.0.0.1{}", scheme, port_of(host))
             : "";
}

std::string Site::label_of(const http::Request& request) const {
  if (board_domain.empty()) return "";
  const std::string_view host = http::host_of(request.headers.get("Host"));
  const std::size_t dot = host.find('.');
  if (dot == std::string_view::npos ||
      !equal_ignoring_case(host.substr(dot + 1), http::host_of(board_domain)))
    return "";
  std::string label = lower(host.substr(0, dot));
  // The master's own name may lie under the board domain too.
  return label == kStaticLabel || looks_like_uuid(label) ? label : "";
}

std::string Site::origin_of(std::string_view label, const http::Request& request) const {
  const std::string_view master =
      external_url.empty() ? request.headers.get("Host") : authority_of(external_url);
  return fmt::format("{}://{}.{}{}", is_secure(request) ? "https" : "http", label, board_domain,
                     port_of(board_domain).empty() ? port_of(master) : "");
}

void Site::strip_path_prefix(http::Request& request) const {
  request.path_prefix = path_prefix;
  if (path_prefix.empty() || !is_under(request.target, path_prefix)) return;
  request.target.erase(0, path_prefix.size());
  if (!request.target.starts_with('/')) request.target.insert(0, "/");
}

std::string Site::path_to(const std::string& target) const {
  const std::string local = local_target(target);
  return is_under(local, path_prefix) ? local : path_prefix + local;
}

bool Site::isolates(const http::Request& request) const {
  if (!board_domain_is_optional) return !board_domain.empty();
  // Chrome and Firefox resolve every name under localhost to this machine by themselves.
  const std::string_view browser = request.headers.get("User-Agent");
  return http::is_loopback(http::host_of(request.headers.get("Host"))) &&
         (browser.find("Chrome/") != std::string_view::npos ||
          browser.find("Firefox/") != std::string_view::npos);
}

std::string Site::cookie_name(std::string_view name, const http::Request& request) const {
  const bool host_only = !board_domain.empty() && is_secure(request) && request.is_from_browser();
  return std::string(host_only ? kHostOnlyPrefix : "") + std::string(name);
}

http::Header Site::cookie(std::string_view name, std::string_view value, Duration lifetime,
                          const http::Request& request, std::string_view path) const {
  const std::string full_name = path == "/" ? cookie_name(name, request) : std::string(name);
  // Other programs under the same host get no cookie of ours, except that a host-only one must cover all
  // paths.
  std::string full_path(full_name.starts_with(kHostOnlyPrefix) ? "" : request.path_prefix);
  if (full_path.empty() || path != "/") full_path += path;
  return {"Set-Cookie",
          fmt::format("{}={}; Path={}; Max-Age={}; HttpOnly; SameSite=Lax{}", full_name, value, full_path,
                      value.empty() ? 0 : lifetime / 1s + 1, is_secure(request) ? "; Secure" : "")};
}

void Site::require_same_origin(const http::Request& request, bool by_cookie) const {
  // A page cannot set `Authorization` on a request to another origin.
  if (!request.bearer_token().empty()) return;
  const std::string_view origin = request.headers.get("Origin");
  if (request.headers.get("Sec-Fetch-Site") == "same-origin") return;
  if (origin.empty()) {
    if (!by_cookie || request.method == "GET" || request.method == "HEAD") return;
    throw Error(
        Code::PermissionDenied,
        "a change that comes with a cookie needs an Origin header; send the token as Authorization: Bearer");
  }
  const bool is_own = !authority_of(origin).empty() && authority_of(origin) == request.headers.get("Host") &&
                      (origin.starts_with("https://") || !is_secure(request));
  if (!is_own && std::string(origin) + path_prefix != external_url) {
    throw Error(Code::PermissionDenied,
                "a page at {} may not act here; if that is this master's address, set it as external_url",
                quote(origin));
  }
}

bool is_our_cookie(std::string_view name) {
  if (name.starts_with(kHostOnlyPrefix)) name.remove_prefix(kHostOnlyPrefix.size());
  return name == kSessionCookie || name.starts_with("tbhub-");
}

bool is_framed(const http::Request& request) {
  const std::string_view destination = request.headers.get("Sec-Fetch-Dest");
  return destination == "iframe" || destination == "frame";
}

std::string embed_path(std::string_view board_id, std::string_view ticket) {
  return fmt::format("{}{}/{}/", kEmbedPrefix, board_id, ticket);
}

std::string local_target(const std::string& target) {
  const bool local = target.starts_with('/') && !target.starts_with("//") && printable(target) == target &&
                     target.find_first_of("\\\t") == std::string::npos;
  return local ? target : "/";
}

}  // namespace tbhub::master
