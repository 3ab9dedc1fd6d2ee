#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <variant>

#include "common/base/files.hpp"
#include "common/http/certificate.hpp"
#include "common/http/channel.hpp"
#include "common/http/message.hpp"
#include "common/http/url.hpp"

namespace tbhub::http {

/// Sends a request's response. Any thread may call it, also after the client has gone.
using Respond = std::function<void(Response)>;

/// Returns whether the client may still have its response. The I/O thread asks twice a second until the
/// response ends, and breaks the connection on false.
using Permit = std::function<bool()>;

/// Read the body, then call `run` on the I/O thread.
struct Handle {
  std::size_t max_body_bytes = 0;
  std::function<void(Request, Respond)> run;
  Permit permit;
  /// If set, a body that may be large is read only after this function has called `grant`, from any thread.
  std::function<void(std::size_t bytes, std::function<void(Slot)> grant)> await_room;
  /// The timeout applies to the wait for room, and again to the wait for the response.
  Duration timeout = 60s;
  Duration body_timeout = 60s;
};

struct Upstream {
  Address address;
  /// Keeps open the folder that a socket path under `/proc/self/fd` leads through.
  Fd folder;
};

/// When bytes last moved.
using Activity = std::atomic<Time>;

/// Buffers a whole relayed response, so that `run` can answer in its place. The upstream is not asked to
/// compress it.
struct Buffering {
  std::size_t max_body_bytes = 0;
  /// Runs on the I/O thread, and only for a 200 that states a length within the limit.
  std::function<void(Response, Respond)> run;
};

/// Marks a response whose sender has done nothing with the request, so that another may be tried.
constexpr std::string_view kUntouchedHeader = "Tbhub-Untouched";
Response untouched(const Error& why);
/// Marks a failure whose sender may have acted on the request. Only a repeatable request is tried again.
constexpr std::string_view kUnsettledHeader = "Tbhub-Unsettled";

constexpr std::size_t kMaxKeptBodyBytes = 64 * kKiB;

/// If the upstream fails before it has answered, the router is asked again. This works only for a request
/// whose body is small enough to be kept.
struct Retry {
  /// Whether the request may be sent again when the upstream may have acted on it.
  bool is_repeatable = false;
  /// The relay asks this twice a second, and on true gives up on a silent upstream.
  std::function<bool()> is_superseded;
  /// The relay asks this after a failure. True means that the upstream was stopped on purpose, and that this
  /// request did not crash it.
  std::function<bool()> was_stopped;
};

/// Stream the request to another server, and its response back. The request itself stays as it is, for a
/// retry. The response loses the headers that act on a whole site, such as `Set-Cookie`.
struct Relay {
  std::shared_ptr<const Upstream> upstream;
  /// The prefix is taken off the target, and put in front of a `Location` that begins with a slash.
  std::string prefix;
  /// This goes in front of that in such a `Location`. It must outlive the server.
  std::string_view outer_prefix;
  /// Picks the request's headers that are not to be passed on.
  bool (*is_withheld)(const Header& header) = nullptr;
  /// Lines from `append_header`, which are sent in addition.
  std::string added_headers;
  std::shared_ptr<Activity> activity;
  Buffering buffering;
  Permit permit;
  /// These headers are added to the response. They must outlive the server.
  const Headers* response_headers = nullptr;
  std::optional<Retry> retry;
  /// The upstream is a server like this one, so its site-wide headers are passed on too.
  bool to_peer = false;
};

/// Wait, then ask the router again. That also happens once a second meanwhile.
struct Hold {
  Time until;
  /// If set, this function arranges a call of `wake` that ends the wait early. Its result is dropped after
  /// the wait.
  std::function<std::shared_ptr<void>(std::function<void()> wake)> subscribe;
};

struct OpenChannel {
  ChannelEvents events;
};

struct OpenTunnel;

using Action = std::variant<Response, Handle, Relay, Hold, OpenChannel, OpenTunnel>;

/// Decides on a request from its head. A router runs on I/O threads and must not block. An `Error` that it
/// throws becomes the response.
using Router = std::function<Action(Request&)>;

/// Accept a `Tunnel`'s WebSocket, and serve the TLS connection within it.
struct OpenTunnel {
  std::shared_ptr<const Certificate> certificate;
  Router router;
};

/// With a certificate, a server speaks TLS.
struct Encryption {
  std::shared_ptr<const Certificate> certificate;
  /// If set, the same port takes plain HTTP too. Requests from an address for which this returns false are
  /// marked as exposed.
  std::function<bool(const std::string& address)> may_be_plain;
};

/// An HTTP/1.1 server with one event loop on each thread.
class Server {
 public:
  /// Binds at once. An empty host takes every address, and port 0 any free port.
  Server(const Address& address, int threads);
  /// Takes over a unix socket that listens already.
  Server(const Fd& listener, int threads);
  ~Server();

  [[nodiscard]] int port() const;
  void start(Router router, Encryption encryption = {});
  /// Stops accepting, ends each connection after its next response, and waits up to `limit` for the requests
  /// in flight. Endless streams do not count.
  void drain(Duration limit);
  /// Closes all connections.
  void stop();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace tbhub::http
