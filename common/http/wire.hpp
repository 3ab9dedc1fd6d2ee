#pragma once

// Private to this library: HTTP/1.1 as bytes.

#include <boost/beast/http/basic_parser.hpp>

#include <forward_list>

#include "common/http/message.hpp"
#include "common/http/socket.hpp"

namespace tbhub::http {

constexpr std::size_t kMaxHeadBytes = std::size_t{32} * 1024;
constexpr std::size_t kMaxHeaders = 200;

/// Bytes that were read and not yet parsed. Its fixed size is what gives a relay back-pressure.
class ReadBuffer {
 public:
  [[nodiscard]] std::string_view unread() const { return {bytes_.get() + begin_, end_ - begin_}; }
  void consume(std::size_t count) { begin_ += count; }
  /// Returns room to read into. Earlier views of the buffer become invalid.
  asio::mutable_buffer room();
  void commit(std::size_t count) { end_ += count; }

 private:
  static constexpr std::size_t kCapacity = std::size_t{64} * 1024;
  std::unique_ptr<char[]> bytes_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

struct HeaderView {
  std::string_view name;
  std::string_view value;
};

/// Parses one message in place: the body is seen piece by piece, and never copied out of the buffer.
template <bool IsRequest>
class Parser final : public boost::beast::http::basic_parser<IsRequest> {
 public:
  Parser();

  /// Parses as much of the head as has arrived.
  ErrorCode parse_head(ReadBuffer& buffer);
  /// Parses as much of the body as has arrived. `body` is valid until the next read into the buffer.
  ErrorCode parse_body(ReadBuffer& buffer, std::string_view& body);
  /// Reads once, which may bring nothing. At the end of the stream, finishes a message that ends there.
  Coroutine<ErrorCode> read(Socket& socket, ReadBuffer& buffer);
  Coroutine<ErrorCode> read_head(Socket& socket, ReadBuffer& buffer);

  std::string method;
  std::string target;
  int status = 0;
  int version = 0;
  /// A response is only ever passed on, so its headers are views that last until its body is read into the
  /// buffer.
  std::conditional_t<IsRequest, Headers, std::vector<HeaderView>> headers;

 private:
  ErrorCode read_at_once(Socket& socket, ReadBuffer& buffer);

  using Text = boost::beast::string_view;
  void on_request_impl(boost::beast::http::verb verb, Text method_text, Text target_text, int http_version,
                       ErrorCode& error) override;
  void on_response_impl(int code, Text reason, int http_version, ErrorCode& error) override;
  void on_field_impl(boost::beast::http::field field, Text name, Text value, ErrorCode& error) override;
  void on_header_impl(ErrorCode& error) override;
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, ErrorCode& /*error*/) override {
    has_body_begun_ = true;
  }
  std::size_t on_body_impl(Text bytes, ErrorCode& error) override;
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/, ErrorCode& /*error*/) override {}
  std::size_t on_chunk_body_impl(std::uint64_t remaining, Text bytes, ErrorCode& error) override;
  void on_finish_impl(ErrorCode& /*error*/) override {}

  std::size_t head_bytes_ = 0;
  std::string_view unparsed_;
  /// Values that were spread over several lines.
  std::forward_list<std::string> unfolded_;
  std::string_view body_;
  bool has_body_begun_ = false;
};

extern template class Parser<true>;
extern template class Parser<false>;
using RequestParser = Parser<true>;
using ResponseParser = Parser<false>;

/// Whether an error is the peer's bad HTTP, and not a broken connection.
bool is_malformed(const ErrorCode& error);

std::string request_line(std::string_view method, std::string_view target);
std::string status_line(int status);
void append_headers(std::string& head, const Headers& headers);

/// The bytes of one write: an optional head, then a piece of a body with its chunk framing.
class PendingWrite {
 public:
  PendingWrite(std::string head, std::string_view body, bool chunked, bool last);
  Coroutine<ErrorCode> write_to(Socket& socket) const { return write_rest(socket, 0); }
  /// Most writes fit the socket at once, and then need no coroutine. Returns the count of bytes that it took.
  [[nodiscard]] std::size_t write_at_once(Socket& socket) const {
    return size() == 0 ? 0 : socket.write_at_once(parts());
  }
  Coroutine<ErrorCode> write_rest(Socket& socket, std::size_t sent) const;
  [[nodiscard]] std::size_t size() const { return before_.size() + body_.size() + after_.size(); }

 private:
  [[nodiscard]] Socket::Parts parts() const {
    return {asio::buffer(before_), asio::buffer(body_), asio::buffer(after_)};
  }

  std::string before_;
  std::string_view body_;
  std::string_view after_;
};

}  // namespace tbhub::http
