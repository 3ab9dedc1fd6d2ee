#pragma once

#include "common/http/message.hpp"
#include "master/config/site.hpp"

namespace tbhub::master {

/// The label, under the board domain, of the host that serves the files that boards share.
constexpr std::string_view kStaticLabel = "static";

/// Works out a browser's view of tbhub: its hosts, its origins and its cookies.
struct Site : SiteConfig {
  [[nodiscard]] bool is_secure(const http::Request& request) const;
  /// Returns the master's address as this client knows it, or nothing if the request to a board's host does
  /// not show it.
  [[nodiscard]] std::string master_url(const http::Request& request) const;
  /// Returns what precedes the board domain in the request's host: a board's ID, `kStaticLabel` or nothing.
  [[nodiscard]] std::string label_of(const http::Request& request) const;
  [[nodiscard]] std::string origin_of(std::string_view label, const http::Request& request) const;
  /// Takes `path_prefix` off the target, unless a proxy has done so, and notes it in the request.
  void strip_path_prefix(http::Request& request) const;
  /// Returns the path at which a browser finds a page of the master. The target may have the prefix already.
  /// One that leads to another site gives the first page.
  [[nodiscard]] std::string path_to(const std::string& target) const;
  /// Whether this client's boards must be shown on hosts of their own.
  [[nodiscard]] bool isolates(const http::Request& request) const;

  /// Returns the cookie's name for this client. Where possible, that is a name that no neighbouring host can
  /// set.
  [[nodiscard]] std::string cookie_name(std::string_view name, const http::Request& request) const;
  /// A `Set-Cookie` header. An empty value clears the cookie. The path is without the prefix.
  [[nodiscard]] http::Header cookie(std::string_view name, std::string_view value, Duration lifetime,
                                    const http::Request& request, std::string_view path = "/") const;
  /// Throws if a page of another origin made a browser send the request. A change that comes with a cookie
  /// must show its origin.
  void require_same_origin(const http::Request& request, bool by_cookie) const;
};

constexpr std::string_view kSessionCookie = "auth";
/// A share's cookie is set under each of the board's paths at the master.
constexpr std::string_view kShareCookie = "tbhub-share";
/// A pass's cookie is set at the board's own host.
constexpr std::string_view kPassCookie = "tbhub-board";
bool is_our_cookie(std::string_view name);

/// Whether a browser is loading a frame.
bool is_framed(const http::Request& request);
/// A board is at this path, its ID and a ticket, for frames. The path is without the site's prefix.
constexpr std::string_view kEmbedPrefix = "/embed/";
std::string embed_path(std::string_view board_id, std::string_view ticket);

/// Returns the target if it leads to a page of the same site, and otherwise `/`.
std::string local_target(const std::string& target);

}  // namespace tbhub::master
