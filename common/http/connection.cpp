// One client connection: read a head, ask the router, carry out its answer.

#include "common/base/log.hpp"
#include "common/http/inbox.hpp"
#include "common/http/loop.hpp"

namespace tbhub::http {
namespace {

/// The time for the next request's head to arrive, counted from the end of the last response.
constexpr Duration kKeepAliveTimeout = 75s;
constexpr Duration kHandshakeTimeout = 10s;
constexpr Duration kBufferingTimeout = 60s;
constexpr Duration kWriteTimeout = 120s;
constexpr Duration kSilentStreamTimeout = 24h;
constexpr Duration kLingerTimeout = 2s;
constexpr Duration kMaxHoldTime = 1s;
constexpr Duration kRetryDelay = 100ms;
constexpr int kMaxHeld = 4096;
/// Bodies up to this size need no reservation, because the limit on connections bounds their memory.
constexpr std::size_t kSmallBodyBytes = 16 * kKiB;

/// Leaves out each name in a path that looks like a result of `random_secret`.
std::string without_secrets(std::string_view path) {
  constexpr std::size_t kSecretLength = 64;
  std::string plain;
  for (const std::string_view name : split(path, '/'))
    plain.append("/").append(name.size() == kSecretLength ? "..." : name);
  return plain;
}

Response bad_request_response(const ErrorCode& error) {
  if (error == boost::beast::http::error::header_limit) {
    return error_response(
        Error(Code::InvalidArgument, "the request has over {} KiB of headers, or over {} of them",
              kMaxHeadBytes / 1024, kMaxHeaders),
        431);
  }
  return error_response(
      Error(Code::InvalidArgument, "the request is not valid HTTP/1.1: {}", error.message()));
}

class PermitScope {
 public:
  PermitScope(Connection& connection, const Permit& permit) : connection_(connection) {
    connection.permit = &permit;
  }
  PermitScope(const PermitScope&) = delete;
  ~PermitScope() { connection_.permit = nullptr; }

 private:
  Connection& connection_;
};

/// One request and its response. The steps return whether the connection can take another.
class Exchange {
 public:
  explicit Exchange(Connection& connection) : connection_(connection), client_(connection.client) {}

  Coroutine<bool> run(const std::string& peer_address, const Router& router) {
    connection_.set_timeout(kKeepAliveTimeout);
    const ErrorCode error = co_await parser_.read_head(client_, connection_.from_client);
    if (error) co_return co_await refuse(error);
    connection_.deadline = Time::max();
    request_.method = parser_.method;
    request_.target = std::move(parser_.target);
    request_.headers = std::move(parser_.headers);
    request_.peer_address = peer_address;
    request_.received_at = now();
    request_.secure = client_.has_tls();
    request_.is_exposed = connection_.is_exposed;

    connection_.in_flight.emplace(connection_.loop.in_flight);
    connection_.set_busy(true);
    std::optional<bool> reusable;
    while (!reusable) {
      Action action = route(router);
      if (auto* plan = std::get_if<Relay>(&action)) {
        reusable = co_await relay_request(*plan);
      } else {
        reusable = co_await perform(action);
      }
    }
    connection_.in_flight.reset();
    co_return *reusable;
  }

 private:
  /// An empty result means that the router is to be asked again.
  using Progress = Coroutine<std::optional<bool>>;

  Progress perform(const Action& action) {
    if (const auto* plan = std::get_if<Hold>(&action)) co_return co_await wait(*plan);
    if (const auto* plan = std::get_if<Handle>(&action)) co_return co_await handle(*plan);
    if (const auto* response = std::get_if<Response>(&action)) co_return co_await send(*response);
    if (!parser_.upgrade()) {
      const Response refusal = error_response(
          Error(Code::InvalidArgument,
                "this route is a WebSocket; a proxy must pass on the Upgrade and Connection headers"));
      co_return co_await send(refusal);
    }
    connection_.in_flight.reset();
    if (const auto* plan = std::get_if<OpenChannel>(&action)) {
      co_await accept_channel(std::move(client_), request_, plan->events);
    } else {
      co_await accept_tunnel(connection_.loop, std::move(client_), request_, std::get<OpenTunnel>(action));
    }
    co_return false;
  }

  Action route(const Router& router) {
    try {
      return router(request_);
    } catch (const Error& error) {
      return error_response(error);
    }
  }

  Progress wait(const Hold& hold) {
    if (connection_.loop.server.held >= kMaxHeld) {
      const Response refusal = error_response(Error(
          Code::Unavailable, "the server has {} requests waiting, its limit; try again shortly", kMaxHeld));
      co_return co_await send(refusal);
    }
    const ScopedCount counted(connection_.loop.server.held);
    connection_.deadline = Time::max();
    Inbox<bool> inbox(client_.get_executor());
    std::shared_ptr<void> subscription;
    if (hold.subscribe) subscription = hold.subscribe([send = inbox.sender()] { send(true); });
    inbox.watch(client_);
    const Duration limit = std::min(hold.until - now(), kMaxHoldTime);
    co_await inbox.receive(limit);
    client_.cancel();
    if (has_hung_up(client_)) co_return false;
    co_return std::nullopt;
  }

  Progress wait_to_retry() {
    ++request_.failed_relays;
    const Hold pause{request_.failed_at ? now() + kRetryDelay : now()};
    request_.failed_at = request_.failed_at.value_or(now());
    co_return co_await wait(pause);
  }

  Progress relay_request(Relay& plan) {
    const PermitScope permit_scope(connection_, plan.permit);
    if (plan.retry && !parser_.is_done() &&
        parser_.content_length().value_or(kMaxKeptBodyBytes + 1) <= kMaxKeptBodyBytes) {
      const ErrorCode error = co_await read_body(kMaxKeptBodyBytes, Handle().body_timeout);
      if (error) co_return co_await refuse(error);
    }
    RelayResult result = co_await relay(connection_, parser_, request_, plan);
    close(connection_.upstream);
    connection_.awaiting_upstream = false;
    if (result.may_retry) co_return co_await wait_to_retry();
    if (result.failure) co_return co_await send(*result.failure);
    if (!result.buffered) co_return result.reusable;
    Inbox<Response> inbox(client_.get_executor());
    plan.buffering.run(std::move(*result.buffered), inbox.sender());
    const Response response = co_await answer_from(inbox, kBufferingTimeout);
    co_return co_await send(response);
  }

  static Coroutine<Response> answer_from(Inbox<Response>& inbox, Duration limit) {
    std::optional<Response> response = co_await inbox.receive(limit);
    if (response) co_return std::move(*response);
    co_return error_response(Error(Code::DeadlineExceeded, "the request took too long; try again"));
  }

  Coroutine<bool> handle(const Handle& plan) {
    const PermitScope permit_scope(connection_, plan.permit);
    const std::size_t bytes = parser_.is_done() ? 0 : parser_.content_length().value_or(plan.max_body_bytes);
    if (plan.await_room && bytes > kSmallBodyBytes && bytes <= plan.max_body_bytes) {
      request_.body_slot = co_await await_room_for(bytes, plan);
      if (!request_.body_slot) {
        const Response refusal = error_response(
            Error(Code::ResourceExhausted, "too many large requests are under way; send fewer at a time"));
        co_return co_await send(refusal);
      }
      if (parser_.content_length()) request_.body.reserve(bytes);
    }
    const ErrorCode error = co_await read_body(plan.max_body_bytes, plan.body_timeout);
    if (error == boost::beast::http::error::body_limit) {
      const Response refusal = error_response(
          Error(Code::InvalidArgument, "the request's body is over {} KiB", plan.max_body_bytes / 1024), 413);
      co_return co_await send(refusal);
    }
    if (error) co_return co_await refuse(error);

    connection_.deadline = Time::max();
    Inbox<Response> inbox(client_.get_executor());
    Request outline{.method = request_.method,
                    .target = request_.target,
                    .headers = {{std::string(kRequestIdHeader), request_.ensure_id()}},
                    .received_at = request_.received_at,
                    .observer = request_.observer,
                    .slot = std::move(request_.slot)};
    plan.run(std::exchange(request_, std::move(outline)), inbox.sender());
    const Response response = co_await answer_from(inbox, plan.timeout);
    if (response.stream) connection_.in_flight.reset();  // a shutdown need not wait for a stream
    co_return co_await send(response);
  }

  Coroutine<Slot> await_room_for(std::size_t bytes, const Handle& plan) {
    connection_.deadline = Time::max();
    Inbox<Slot> inbox(client_.get_executor());
    plan.await_room(bytes, inbox.sender());
    std::optional<Slot> room = co_await inbox.receive(plan.timeout);
    co_return std::move(room).value_or(nullptr);
  }

  Coroutine<ErrorCode> read_body(std::size_t max_bytes, Duration timeout) {
    if (parser_.content_length().value_or(0) > max_bytes) co_return boost::beast::http::error::body_limit;
    connection_.set_timeout(timeout);
    ErrorCode error = co_await grant_continue(connection_, parser_, request_);
    while (!error) {
      std::string_view piece;
      error = parser_.parse_body(connection_.from_client, piece);
      request_.body += piece;
      if (request_.body.size() > max_bytes) co_return boost::beast::http::error::body_limit;
      if (error || parser_.is_done()) break;
      error = co_await parser_.read(client_, connection_.from_client);
    }
    co_return error;
  }

  Coroutine<bool> refuse(ErrorCode error) {
    if (!is_malformed(error)) co_return false;
    malformed_ = true;
    const Response refusal = bad_request_response(error);
    co_return co_await send(refusal);
  }

  /// Skips a body that arrived with the head, so that the connection can be kept. Returns whether that
  /// worked.
  bool skip_body() {
    std::string_view ignored;
    return !malformed_ && !parser_.parse_body(connection_.from_client, ignored) && parser_.is_done();
  }

  void record(const Response& response, const std::string& id) const {
    if (request_.observer != nullptr) request_.observer(response.status, now() - request_.received_at);
    if (response.status < 400) return;
    const bool is_routine =
        response.status == 401 || response.status == 404 || !response.headers.get(kUntouchedHeader).empty();
    log::write(is_routine ? log::Level::Debug : log::Level::Info,
               fmt::format("request {}: {} {} got {}", id, quote(request_.method),
                           quote(without_secrets(request_.path())), response.status));
  }

  Coroutine<bool> send(const Response& response) {
    const std::string id = request_.ensure_id();
    record(response, id);
    const std::string refusal = response.status < 400 ? "" : with_request_id(response.body, id);
    const std::string_view body = response.status < 400 ? response.body : refusal;
    const bool chunked = response.stream && parser_.version >= 11;
    const bool keep_alive = skip_body() && parser_.keep_alive() && (chunked || !response.stream) &&
                            !connection_.loop.server.draining;
    std::string head = status_line(response.status);
    append_headers(head, response.headers);
    append_header(head, kRequestIdHeader, id);
    if (chunked) append_header(head, "Transfer-Encoding", "chunked");
    if (!response.stream) append_header(head, "Content-Length", std::to_string(body.size()));
    finish_head(head, parser_, keep_alive);

    const bool has_body = parser_.method != "HEAD";
    const PendingWrite output(std::move(head), has_body ? body : "", false, false);
    connection_.set_timeout(kWriteTimeout);
    const ErrorCode error = co_await output.write_to(client_);
    if (error) co_return false;
    if (!response.stream || !has_body) co_return keep_alive;
    const bool whole = co_await send_stream(*response.stream, chunked);
    co_return whole&& keep_alive;
  }

  Coroutine<bool> send_stream(BodyStream& stream, bool chunked) {
    while (true) {
      connection_.deadline = Time::max();
      Inbox<BodyStream::Piece> inbox(client_.get_executor());
      stream.next(inbox.sender());
      inbox.watch(client_);
      const std::optional<BodyStream::Piece> piece = co_await inbox.receive(kSilentStreamTimeout);
      client_.cancel();
      if (!piece || piece->failed) co_return false;
      const PendingWrite output({}, piece->bytes, chunked, piece->last);
      connection_.set_timeout(kWriteTimeout);
      const ErrorCode error = co_await output.write_to(client_);
      if (error || piece->last) co_return !error;
    }
  }

  Connection& connection_;
  Socket& client_;
  RequestParser parser_;
  Request request_;
  bool malformed_ = false;
};

/// Closing over unread input would reset the connection, and the client could lose our response.
Coroutine<> linger(Connection& connection) {
  connection.set_timeout(kLingerTimeout);
  co_await connection.client.finish();
  ReadBuffer& buffer = connection.from_client;
  buffer.consume(buffer.unread().size());
  RawSocket& raw = connection.client.next_layer();
  for (ErrorCode error; !error;) {
    std::tie(error) = co_await raw.async_wait(RawSocket::wait_read, kAwait);
    if (!error) raw.non_blocking(true, error);
    if (!error) raw.read_some(buffer.room(), error);
  }
}

/// Tells TLS from plain HTTP by the first byte, and returns whether the connection is to be served.
Coroutine<bool> handshake(Connection& connection, const std::string& peer_address,
                          const Encryption& encryption) {
  constexpr char kHandshakeRecord = 0x16;
  // Browsers connect well before they have anything to ask.
  connection.set_timeout(kKeepAliveTimeout);
  char first = 0;
  const asio::mutable_buffer into(&first, 1);
  const auto [peek_error, count] =
      co_await connection.client.next_layer().async_receive(into, RawSocket::message_peek, kAwait);
  if (peek_error) co_return false;
  connection.set_timeout(kHandshakeTimeout);
  if (first != kHandshakeRecord && encryption.may_be_plain) {
    connection.is_exposed = !encryption.may_be_plain(peer_address);
    co_return true;
  }
  if (first != kHandshakeRecord) {
    const Response refusal = error_response(Error(Code::InvalidArgument, "this port speaks only TLS"));
    const PendingWrite output(fmt::format("{}Connection: close\r\nContent-Length: {}\r\n\r\n",
                                          status_line(400), refusal.body.size()),
                              refusal.body, false, true);
    co_await output.write_to(connection.client);
    co_await linger(connection);
    co_return false;
  }
  const std::shared_ptr<asio::ssl::context> context = encryption.certificate->context();
  const ErrorCode error = co_await connection.client.accept_tls(*context);
  co_return !error;
}

}  // namespace

Response untouched(const Error& why) {
  Response response = error_response(why);
  response.headers.add(kUntouchedHeader, "true");
  return response;
}

void finish_head(std::string& head, const RequestParser& request, bool keep_alive) {
  if (!keep_alive) append_header(head, "Connection", "close");
  if (keep_alive && request.version < 11) append_header(head, "Connection", "keep-alive");
  head += "\r\n";
}

Coroutine<ErrorCode> grant_continue(Connection& connection, const RequestParser& parser,
                                    const Request& request) {
  if (parser.is_done() || !equal_ignoring_case(request.headers.get("Expect"), "100-continue"))
    co_return ErrorCode();
  const PendingWrite output(status_line(100) + "\r\n", {}, false, false);
  co_return co_await output.write_to(connection.client);
}

Coroutine<> serve_connection(Loop& loop, Socket socket, std::string peer_address, const Router& router,
                             const Encryption& encryption) {
  Connection connection(loop, std::move(socket));
  bool reusable = true;
  if (encryption.certificate) reusable = co_await handshake(connection, peer_address, encryption);
  if (!reusable) co_return;
  for (std::size_t served = 0; reusable; ++served) {
    // The first request is exempt, because a script may close its end after that request and wait for the
    // server to close.
    if (served > 1) connection.client.expect_silence();
    Exchange exchange(connection);
    reusable = co_await exchange.run(peer_address, router);
    connection.set_busy(false);
  }
  co_await linger(connection);
}

}  // namespace tbhub::http
