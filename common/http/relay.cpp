// The reverse proxy, for the master and the gateway alike.

#include <netinet/tcp.h>

#include "common/http/loop.hpp"
#include "common/http/relayed_head.hpp"

namespace tbhub::http {
namespace {

constexpr Duration kConnectTimeout = 5s;
/// TensorBoard can take minutes over a chart of thousands of runs.
constexpr Duration kStallTimeout = 10min;
constexpr Duration kSilentTunnelTimeout = 1h;
/// The time for sent bytes to be acknowledged. By default, the kernel takes 15 minutes to notice a partition.
constexpr int kUnacknowledgedMs = 10000;

/// Whether the connection failed, which a retry may mend. A retry does not mend bad HTTP or an untrusted
/// certificate.
bool is_connection_failure(const ErrorCode& error) {
  return is_end_of_stream(error) || error == boost::beast::http::error::end_of_stream ||
         error.category() == asio::error::get_system_category() ||
         error.category() == asio::error::get_netdb_category();
}

class Relaying {
 public:
  Relaying(Connection& connection, RequestParser& parser, Request& request, const Relay& plan)
      : connection_(connection),
        client_(connection.client),
        upstream_(connection.upstream),
        parser_(parser),
        request_(request),
        plan_(plan),
        address_(plan.upstream->address),
        wants_upgrade_(parser.upgrade() && parser.is_done() && !request.headers.get("Upgrade").empty()),
        can_retry_(plan.retry && parser.is_done() && !parser.chunked() &&
                   request.body.size() == parser.content_length().value_or(0)) {
    if (can_retry_ || plan.to_peer) connection_.relay = &plan;
  }
  Relaying(const Relaying&) = delete;
  ~Relaying() { connection_.relay = nullptr; }

  Coroutine<RelayResult> run() {
    // A kept connection may have been closed meanwhile. A safe request is then simply sent again. For any
    // other request, the connection is checked first.
    const bool repeatable = parser_.is_done() && (request_.method == "GET" || request_.method == "HEAD");
    const bool kept = address_.socket_path.empty() && connection_.loop.take_idle(address_, upstream_) &&
                      (repeatable || !has_hung_up(upstream_));
    // Connecting comes before reading more of the body, so that a request of any size can still be routed
    // elsewhere.
    ErrorCode error;
    if (!kept) error = co_await connect();
    if (error && plan_.retry && is_connection_failure(error)) co_return RelayResult{.may_retry = true};

    if (!error && !parser_.is_done()) error = co_await grant_continue(connection_, parser_, request_);
    std::string_view body = request_.body;
    if (!error && !parser_.is_done()) error = parser_.parse_body(connection_.from_client, body);
    if (error) co_return failure(error);
    const PendingWrite first(relayed_head(request_, parser_, plan_, wants_upgrade_), body, parser_.chunked(),
                             parser_.is_done());

    error = co_await exchange_heads(first);
    if (error && kept && repeatable && !response_->got_some() && error != asio::error::operation_aborted) {
      error = co_await connect();
      if (!error) error = co_await exchange_heads(first);
    }

    RelayResult result;
    result.may_retry = can_retry_ && should_retry(error);
    if (result.may_retry) co_return result;
    if (!error && is_buffered()) {
      error = co_await read_whole(result.buffered.emplace());
    } else if (!error) {
      if (request_.observer != nullptr) request_.observer(response_->status, now() - request_.received_at);
      result.reusable = co_await send_response();
    }
    if (upload_) {
      close(upstream_);
      client_.cancel();
      abandoned_ = true;
      co_await upload_->join();
    }
    if (error) co_return failure(upload_error_ ? upload_error_ : error);
    co_return result;
  }

 private:
  [[nodiscard]] bool should_retry(const ErrorCode& error) const {
    const bool is_repeatable = plan_.retry->is_repeatable;
    // A unix socket is reset only if its peer closes with unread input.
    const bool was_read = address_.socket_path.empty() || error != asio::error::connection_reset;
    if (error) {
      const std::function<bool()>& was_stopped = plan_.retry->was_stopped;
      return is_connection_failure(error) && !response_->got_some() &&
             (is_repeatable || !was_read || (was_stopped && was_stopped()));
    }
    return response_->status == 503 && ((is_repeatable && !header_of(*response_, kUnsettledHeader).empty()) ||
                                        !header_of(*response_, kUntouchedHeader).empty());
  }

  RelayResult failure(const ErrorCode& error) const {
    if (is_malformed(error) && !(response_ && response_->got_some())) {
      return {.failure = error_response(Error(
                  Code::InvalidArgument, "the request's body is not valid HTTP/1.1: {}", error.message()))};
    }
    if (plan_.to_peer) {
      return {.failure = error_response(
                  Error(Code::Unavailable,
                        "no answer from the leading master at {}: {}; see if the request took effect",
                        address_.authority(), error.message()))};
    }
    if (error == asio::error::operation_aborted) {
      return {.failure = error_response(Error(Code::DeadlineExceeded, "the board did not answer in time"))};
    }
    const std::string peer =
        address_.socket_path.empty() ? "the agent at " + address_.authority() : "the board";
    return {.failure = error_response(
                Error(Code::Unavailable, "no answer from {}: {}", peer, error.message()), 502)};
  }

  void note_progress(Duration next_limit) {
    const Time time = now();
    connection_.moved_at = time;
    connection_.deadline = time + next_limit;
    if (plan_.activity) plan_.activity->store(time, std::memory_order_relaxed);
  }

  Coroutine<ErrorCode> connect() {
    close(upstream_);
    connection_.awaiting_upstream = true;
    note_progress(kConnectTimeout);
    const ErrorCode error = co_await upstream_.connect(address_);
    if (!error && address_.socket_path.empty()) {
      setsockopt(upstream_.next_layer().native_handle(), IPPROTO_TCP, TCP_USER_TIMEOUT, &kUnacknowledgedMs,
                 sizeof kUnacknowledgedMs);
    }
    co_return error;
  }

  Coroutine<ErrorCode> exchange_heads(const PendingWrite& first) {
    connection_.awaiting_upstream = true;
    ReadBuffer& buffer = connection_.from_upstream;
    buffer.consume(buffer.unread().size());
    response_.emplace();
    note_progress(kStallTimeout);
    ErrorCode error;
    if (const std::size_t sent = first.write_at_once(upstream_); sent < first.size())
      error = co_await first.write_rest(upstream_, sent);
    upstream_.expect_silence();
    // The rest of the body flows while we listen, because a server may answer before it has read it all.
    if (!error && !parser_.is_done()) upload_.emplace(client_.get_executor(), upload());
    while (!error) {
      response_->skip(request_.method == "HEAD");
      error = co_await response_->read_head(upstream_, buffer);
      if (error || response_->status >= 200 || (response_->status == 101 && wants_upgrade_)) break;
      response_.emplace();  // an interim response
    }
    connection_.awaiting_upstream = false;
    co_return error;
  }

  Coroutine<> upload() {
    ErrorCode error;
    while (!error && !abandoned_ && !parser_.is_done()) {
      std::string_view body;
      error = co_await parser_.read(client_, connection_.from_client);
      if (!error) error = parser_.parse_body(connection_.from_client, body);
      if (error) {
        if (is_malformed(error)) upload_error_ = error;
        close(upstream_);
        break;
      }
      note_progress(kStallTimeout);
      const PendingWrite output({}, body, parser_.chunked(), parser_.is_done());
      error = co_await output.write_to(upstream_);
    }
  }

  [[nodiscard]] bool is_buffered() const {
    const auto length = response_->content_length();
    return plan_.buffering.run && response_->status == 200 && length &&
           *length <= plan_.buffering.max_body_bytes;
  }

  Coroutine<ErrorCode> read_whole(Response& whole) {
    whole.headers = relayed_headers(*response_, plan_);
    ErrorCode error;
    while (!error && !response_->is_done()) {
      std::string_view piece;
      error = response_->parse_body(connection_.from_upstream, piece);
      whole.body += piece;
      if (!error && !response_->is_done())
        error = co_await response_->read(upstream_, connection_.from_upstream);
    }
    note_progress(kStallTimeout);
    if (!error) keep_upstream();
    co_return error;
  }

  void keep_upstream() {
    if (address_.socket_path.empty() && !upload_ && response_->keep_alive() &&
        connection_.from_upstream.unread().empty()) {
      connection_.loop.keep_idle(address_, std::move(upstream_), connection_.moved_at);
    }
  }

  Coroutine<bool> send_response() {
    ResponseParser& response = *response_;
    const bool open_ended = !response.is_done() && !response.content_length();
    if (response.status == 101 || (open_ended && plan_.to_peer)) connection_.in_flight.reset();
    if (response.status == 101) {
      co_await tunnel();
      co_return false;
    }
    const bool chunked = open_ended && parser_.version >= 11;
    const bool keep_alive = parser_.is_done() && parser_.keep_alive() && (chunked || !open_ended) &&
                            !connection_.loop.server.draining;
    std::string head = relayed_head(response, plan_, chunked);
    finish_head(head, parser_, keep_alive);

    ReadBuffer& buffer = connection_.from_upstream;
    while (true) {
      std::string_view body;
      ErrorCode error = response.parse_body(buffer, body);
      const PendingWrite output(std::exchange(head, {}), body, chunked, response.is_done());
      note_progress(kStallTimeout);
      if (error) co_return false;
      if (const std::size_t sent = output.write_at_once(client_); sent < output.size()) {
        error = co_await output.write_rest(client_, sent);
        note_progress(kStallTimeout);
      }
      if (!error && response.is_done()) break;
      if (!error) error = co_await response.read(upstream_, buffer);
      if (error) co_return false;
    }
    keep_upstream();
    co_return keep_alive;
  }

  Coroutine<> tunnel() {
    const PendingWrite head(relayed_head(*response_, plan_, false) + "\r\n", {}, false, false);
    const ErrorCode error = co_await head.write_to(client_);
    if (error) co_return;
    BackgroundCoroutine upward(client_.get_executor(), copy(client_, connection_.from_client, upstream_));
    co_await copy(upstream_, connection_.from_upstream, client_);
    close(client_);
    close(upstream_);
    co_await upward.join();
  }

  Coroutine<> copy(Socket& from, ReadBuffer& buffer, Socket& to) {
    ErrorCode error;
    while (!error) {
      const PendingWrite output({}, buffer.unread(), false, false);
      note_progress(kSilentTunnelTimeout);
      error = co_await output.write_to(to);
      if (error) break;
      buffer.consume(buffer.unread().size());
      std::tie(error) = co_await from.until_readable();
      if (!error) buffer.commit(from.read_at_once(buffer.room(), error));
    }
    to.next_layer().shutdown(RawSocket::shutdown_send, error);
  }

  Connection& connection_;
  Socket& client_;
  Socket& upstream_;
  RequestParser& parser_;
  Request& request_;
  const Relay& plan_;
  const Address& address_;
  bool wants_upgrade_;
  bool can_retry_;
  std::optional<ResponseParser> response_;
  std::optional<BackgroundCoroutine> upload_;
  ErrorCode upload_error_;
  bool abandoned_ = false;
};

}  // namespace

Coroutine<RelayResult> relay(Connection& connection, RequestParser& parser, Request& request,
                             const Relay& plan) {
  Relaying relaying(connection, parser, request, plan);
  co_return co_await relaying.run();
}

}  // namespace tbhub::http
