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

/// Inline, as most names differ in length, and the relay asks this a hundred times for each request.
template <class AnyHeader>
bool is_named(const AnyHeader& header, std::string_view name) {
  return header.name.size() == name.size() && equal_ignoring_case(header.name, name);
}

/// Keeps order and repeats. Names match in any case.
struct Headers : std::vector<Header> {
  using vector::vector;
  /// The first value, or nothing.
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

/// A part of something that is limited. Dropping the last copy gives it back.
using Slot = std::shared_ptr<void>;

struct Request {
  std::string method = "GET";
  std::string target;
  Headers headers;
  /// Empty until a `Handle` has had it read.
  std::string body;
  std::string peer_address;
  Time received_at;
  /// The client came over TLS.
  bool secure = false;
  /// It came as plain HTTP from an address that `Encryption` does not allow that.
  bool is_exposed = false;
  /// A proxy has passed it on, whether or not that one is trusted.
  bool is_forwarded = false;
  /// When a relay of it first failed, if one has.
  std::optional<Time> failed_at;
  int failed_relays = 0;
  /// A router may set it. It is told of the response once its head is known.
  void (*observer)(int status, Duration taken) = nullptr;
  /// A router may set it. It is kept until the response has ended.
  Slot slot;
  /// What `Handle::await_room` gave for the body.
  Slot body_slot;

  [[nodiscard]] std::string_view path() const { return std::string_view(target).substr(0, target.find('?')); }
  /// What follows the `?`.
  [[nodiscard]] std::string_view query() const;
  [[nodiscard]] std::string_view bearer_token() const;
  /// Several, if a page of a neighbouring host has set one of the same name.
  [[nodiscard]] std::vector<std::string_view> cookies(std::string_view name) const;
  /// The value of a `Cookie` header with all the others.
  [[nodiscard]] std::string cookies_without(bool (*is_meant)(std::string_view name)) const;
  /// No page can hide that.
  [[nodiscard]] bool is_from_browser() const;
  /// Whether a browser will show the reply as a page.
  [[nodiscard]] bool is_navigation() const;
  [[nodiscard]] bool accepts_gzip() const;
  /// Gives it an ID, unless it came with a plain one, and returns that.
  std::string identify();
};

/// A body that is made while it is sent. The next piece is asked for when the last has been written.
class BodyStream {
 public:
  struct Piece {
    std::string bytes;
    bool last = false;
    /// Breaks the connection, so that the client can tell that the body is not whole.
    bool failed = false;
    /// It is kept until the piece has been written.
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
  /// It is kept until the response has ended.
  Slot slot;
};

Response json_response(std::string body);
Response redirect(int status, std::string_view location);
/// The API's error shape. Without a status, the code decides it.
Response error_response(const Error& error, int status = 0);
/// The body with the request's ID in it, if that made it.
std::string with_request_id(std::string body, std::string_view id);
/// The error that a response stands for.
Error error_of(const Response& response);

}  // namespace tbhub::http
