#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "common/base/time.hpp"

namespace tbhub::http {

struct Header {
  std::string name;
  std::string value;
};

/// This is inline because the relay calls it a hundred times for each request, and most names differ in
/// length.
template <class AnyHeader>
bool is_named(const AnyHeader& header, std::string_view name) {
  return header.name.size() == name.size() && equal_ignoring_case(header.name, name);
}

/// Keeps order and repeats. Names match in any case.
struct Headers : std::vector<Header> {
  using vector::vector;
  /// Returns the first value, or an empty text.
  [[nodiscard]] std::string_view get(std::string_view name) const;
  void add(std::string_view name, std::string_view value);
  void set(std::string_view name, std::string_view value);
  void remove(std::string_view name);
};

/// Adds a header's line to a message's head. Line breaks in the value become spaces, so no text can add a
/// header.
void append_header(std::string& head, std::string_view name, std::string_view value);

/// Names a request in its response and in the log. A client or a proxy in front may choose it.
constexpr std::string_view kRequestIdHeader = "X-Request-Id";

/// A share of a limited resource. Dropping the last copy gives it back.
using Slot = std::shared_ptr<void>;

struct Request {
  std::string method = "GET";
  std::string target;
  Headers headers;
  /// The body is empty until the server reads it for a `Handle`.
  std::string body;
  std::string peer_address;
  Time received_at;
  /// The client came over TLS.
  bool secure = false;
  /// The request came as plain HTTP from an address for which `Encryption` does not allow that.
  bool is_exposed = false;
  /// The request came through a proxy, trusted or not.
  bool is_forwarded = false;
  /// The path that goes before the target in the client's own address of it. A router may set it, to text
  /// that outlives the server.
  std::string_view path_prefix;
  /// When relaying the request first failed, if it has.
  std::optional<Time> failed_at;
  int failed_relays = 0;
  /// A router may set the observer, which is called once the response's head is known.
  void (*observer)(int status, Duration taken) = nullptr;
  /// A router may set the slot, which is held until the response has ended.
  Slot slot;
  /// The slot that `Handle::await_room` granted for the body.
  Slot body_slot;

  [[nodiscard]] std::string_view path() const { return std::string_view(target).substr(0, target.find('?')); }
  /// Returns what follows the `?`.
  [[nodiscard]] std::string_view query() const;
  [[nodiscard]] std::string_view bearer_token() const;
  /// Returns all values of a cookie. There are several if a page of a neighbouring host has set one of the
  /// same name.
  [[nodiscard]] std::vector<std::string_view> cookies(std::string_view name) const;
  /// Returns a `Cookie` header's value without the cookies that `is_dropped` picks.
  [[nodiscard]] std::string cookies_without(bool (*is_dropped)(std::string_view name)) const;
  /// Judges by headers that a page's scripts cannot remove.
  [[nodiscard]] bool is_from_browser() const;
  /// Whether a browser will show the reply as a page.
  [[nodiscard]] bool is_navigation() const;
  [[nodiscard]] bool accepts_gzip() const;
  /// Returns the request's ID. A new one replaces an ID that is missing, too long or has unusual characters.
  std::string ensure_id();
};

/// A body that is made while it is sent. The next piece is asked for when the last has been written.
class BodyStream {
 public:
  struct Piece {
    std::string bytes;
    bool last = false;
    /// Breaks the connection, so that the client can tell that the body is not whole.
    bool failed = false;
    /// The slot is held until the piece has been written.
    Slot slot;
  };
  virtual ~BodyStream() = default;
  /// Must not block. `deliver` may be called later, from any thread.
  virtual void next(std::function<void(Piece)> deliver) = 0;
};

struct Response {
  int status = 200;
  Headers headers;
  std::string body;
  std::shared_ptr<BodyStream> stream;
  /// The slot is held until the response has ended.
  Slot slot;
};

Response json_response(std::string body);
Response redirect(int status, std::string_view location);
/// Returns the error in the API's shape. If `status` is 0, the error's code decides the status.
Response error_response(const Error& error, int status = 0);
/// Adds the request's ID to a body that `error_response` made. Any other body is returned unchanged.
std::string with_request_id(std::string body, std::string_view id);
/// Returns the error that a response stands for.
Error error_of(const Response& response);

}  // namespace tbhub::http
