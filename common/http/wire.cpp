#include "common/http/wire.hpp"

#include <boost/asio/write.hpp>
#include <boost/beast/http/status.hpp>

#include <cstring>

namespace tbhub::http {

using ParseError = boost::beast::http::error;

/// A head's first line comes with room for the rest.
constexpr std::size_t kUsualHeadBytes = 768;

asio::mutable_buffer ReadBuffer::room() {
  if (!bytes_) bytes_ = std::make_unique_for_overwrite<char[]>(kCapacity);
  if (begin_ > 0) {
    std::memmove(bytes_.get(), bytes_.get() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
  }
  return {bytes_.get() + end_, kCapacity - end_};
}

template <bool IsRequest>
Parser<IsRequest>::Parser() {
  this->header_limit(kMaxHeadBytes);
  this->body_limit(std::numeric_limits<std::uint64_t>::max());
  headers.reserve(16);
}

template <bool IsRequest>
ErrorCode Parser<IsRequest>::parse_head(ReadBuffer& buffer) {
  ErrorCode error;
  const std::size_t used = this->put(asio::buffer(buffer.unread()), error);
  buffer.consume(used);
  // Beast's own limit counts only what it is given in one call.
  head_bytes_ += used;
  if (head_bytes_ > kMaxHeadBytes) return ParseError::header_limit;
  return error == ParseError::need_more ? ErrorCode() : error;
}

template <bool IsRequest>
ErrorCode Parser<IsRequest>::parse_body(ReadBuffer& buffer, std::string_view& body) {
  ErrorCode error;
  body_ = {};
  this->eager(true);
  while (!error && !this->is_done() && !buffer.unread().empty()) {
    buffer.consume(this->put(asio::buffer(buffer.unread()), error));
  }
  body = body_;
  return error == ParseError::need_more ? ErrorCode() : error;
}

template <bool IsRequest>
Task<ErrorCode> Parser<IsRequest>::read(Socket& socket, ReadBuffer& buffer) {
  const asio::mutable_buffer room = buffer.room();
  if (room.size() == 0) co_return ParseError::buffer_overflow;
  auto [error, count] = co_await socket.async_read_some(room, kAwait);
  buffer.commit(count);
  if (is_end_of_stream(error) && this->is_header_done() && this->need_eof()) {
    error = {};
    this->put_eof(error);
  }
  co_return error;
}

template <bool IsRequest>
Task<ErrorCode> Parser<IsRequest>::read_head(Socket& socket, ReadBuffer& buffer) {
  while (true) {
    ErrorCode error = parse_head(buffer);
    if (error || this->is_header_done()) co_return error;
    error = co_await read(socket, buffer);
    if (error) co_return error;
  }
}

template <bool IsRequest>
void Parser<IsRequest>::on_request_impl(boost::beast::http::verb /*verb*/, Text method_text, Text target_text,
                                        int http_version, ErrorCode& /*error*/) {
  method = method_text;
  target = target_text;
  version = http_version;
}

template <bool IsRequest>
void Parser<IsRequest>::on_response_impl(int code, Text /*reason*/, int http_version, ErrorCode& /*error*/) {
  status = code;
  version = http_version;
}

template <bool IsRequest>
void Parser<IsRequest>::on_field_impl(boost::beast::http::field field, Text name, Text value,
                                      ErrorCode& error) {
  if (this->is_header_done()) return;  // a trailer
  if (headers.size() == kMaxHeaders) error = ParseError::header_limit;
  // Two servers that read any other coding differently would disagree on where the message ends.
  if (field == boost::beast::http::field::transfer_encoding && !equal_ignoring_case(value, "chunked")) {
    error = ParseError::bad_transfer_encoding;
  }
  headers.add(name, value);
}

template <bool IsRequest>
void Parser<IsRequest>::on_header_impl(ErrorCode& error) {
  if (IsRequest && !target.starts_with('/')) error = ParseError::bad_target;
}

template <bool IsRequest>
std::size_t Parser<IsRequest>::on_body_impl(Text bytes, ErrorCode& /*error*/) {
  if (body_.empty()) {
    body_ = bytes;
  } else {
    // Closes the gap that a chunk's header left. The bytes lie in our own, writable buffer.
    std::memmove(const_cast<char*>(body_.end()), bytes.data(), bytes.size());
    body_ = {body_.data(), body_.size() + bytes.size()};
  }
  return bytes.size();
}

template <bool IsRequest>
std::size_t Parser<IsRequest>::on_chunk_body_impl(std::uint64_t /*remaining*/, Text bytes, ErrorCode& error) {
  return on_body_impl(bytes, error);
}

template class Parser<true>;
template class Parser<false>;

bool is_malformed(const ErrorCode& error) {
  return error.category() == make_error_code(ParseError::need_more).category();
}

std::string request_line(std::string_view method, std::string_view target) {
  std::string head;
  head.reserve(kUsualHeadBytes);
  head.append(method).append(" ").append(target).append(" HTTP/1.1\r\n");
  return head;
}

std::string status_line(int status) {
  const std::string_view reason = obsolete_reason(static_cast<boost::beast::http::status>(status));
  std::string head;
  head.reserve(kUsualHeadBytes);
  head.append("HTTP/1.1 ").append(std::to_string(status)).append(" ").append(reason).append("\r\n");
  return head;
}

void append_header(std::string& head, std::string_view name, std::string_view value) {
  const std::size_t start = head.size();
  head.resize(start + name.size() + value.size() + 4);
  char* out = std::ranges::copy(name, head.data() + start).out;
  *out++ = ':';
  *out++ = ' ';
  out = std::ranges::transform(value, out, [](char c) { return c == '\r' || c == '\n' ? ' ' : c; }).out;
  *out++ = '\r';
  *out = '\n';
}

void append_headers(std::string& head, const Headers& headers) {
  for (const Header& header : headers) append_header(head, header.name, header.value);
}

Frame::Frame(std::string head, std::string_view body, bool chunked, bool last)
    : before_(std::move(head)), body_(body) {
  if (!chunked) return;
  if (!body.empty()) {
    before_ += fmt::format("{:x}\r\n", body.size());
    after_ = last ? "\r\n0\r\n\r\n" : "\r\n";
  } else if (last) {
    after_ = "0\r\n\r\n";
  }
}

Task<ErrorCode> Frame::write_to(Socket& socket) const {
  Socket::Parts parts{asio::buffer(before_), asio::buffer(body_), asio::buffer(after_)};
  // Most writes fit the socket at once, and then need no turn through the event loop.
  std::size_t sent = socket.write_at_once(parts);
  for (asio::const_buffer& part : parts) {
    const std::size_t done = std::min(sent, part.size());
    part += done;
    sent -= done;
  }
  if (asio::buffer_size(parts) == 0) co_return ErrorCode();
  const auto [error, count] = co_await asio::async_write(socket, parts, kAwait);
  co_return error;
}

}  // namespace tbhub::http
