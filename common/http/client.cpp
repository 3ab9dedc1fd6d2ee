#include "common/http/client.hpp"

#include "common/http/blocking.hpp"
#include "common/http/wire.hpp"

namespace tbhub::http {
namespace {

std::string head_of(const Request& request, const Address& address) {
  std::string head = request_line(request.method, request.target);
  append_header(head, "Host", address.authority());
  append_header(head, "Connection", "close");
  append_headers(head, request.headers);
  if (request.method != "GET") append_header(head, "Content-Length", std::to_string(request.body.size()));
  return head + "\r\n";
}

Task<> exchange(Socket& socket, const Address& address, const Request& request, const FetchOptions& options,
                Response& response) {
  const Frame frame(head_of(request, address), request.body, false, true);
  ResponseParser parser;
  ReadBuffer buffer;
  ErrorCode error = co_await socket.connect(address);
  if (!error) error = co_await frame.write_to(socket);
  if (!error) error = co_await parser.read_head(socket, buffer);
  response.status = parser.status;
  response.headers = std::move(parser.headers);
  while (!error && !parser.is_done()) {
    std::string_view piece;
    error = parser.parse_body(buffer, piece);
    if (options.on_body && (response.status == 200 || response.status == 206)) {
      options.on_body(piece);
    } else {
      response.body += piece;
    }
    if (response.body.size() > options.max_body_bytes) error = boost::beast::http::error::body_limit;
    if (!error && !parser.is_done()) error = co_await parser.read(socket, buffer);
  }
  if (error) throw unreachable(address, error);
}

}  // namespace

Error unreachable(const Address& address, const ErrorCode& error) {
  return {Code::Unavailable, "no answer from {}: {}",
          address.socket_path.empty() ? address.url() : address.socket_path,
          error == asio::error::operation_aborted ? "timed out" : error.message()};
}

void run_blocking(asio::io_context& io, Socket& socket, Task<> task, Duration limit,
                  const std::stop_token& stop) {
  std::exception_ptr failure;
  asio::co_spawn(io, std::move(task), [&](const std::exception_ptr& thrown) {
    failure = thrown;
    io.stop();
  });
  Timer timer(io.get_executor(), limit);
  if (limit > Duration::zero()) timer.async_wait([&socket](const ErrorCode& /*error*/) { close(socket); });
  const std::stop_callback on_stop(stop, [&] { asio::post(io, [&socket] { close(socket); }); });
  io.run();
  if (failure) std::rethrow_exception(failure);
}

Response fetch(const Address& address, const Request& request, const FetchOptions& options) {
  asio::io_context io(1);
  Socket socket(io.get_executor());
  Response response;
  run_blocking(io, socket, exchange(socket, address, request, options, response), options.timeout,
               options.stop);
  return response;
}

}  // namespace tbhub::http
