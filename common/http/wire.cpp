#include "common/http/wire.hpp"

#include <boost/asio/write.hpp>
#include <boost/beast/http/status.hpp>

#include <cstring>

namespace tbhub::http {

using ParseError = boost::beast::http::error;

/// A head reserves this much with its first line, so that adding headers seldom allocates.
constexpr std::size_t kUsualHeadBytes = 768;
constexpr std::size_t kUsualHeaders = 16;
/// One literal holds both the end of a chunk and the empty chunk that ends a body, so that one write can send
/// both.
constexpr std::string_view kChunkEndAndLastChunk = "\r\n0\r\n\r\n";
constexpr std::string_view kChunkEnd = kChunkEndAndLastChunk.substr(0, 2);
constexpr std::string_view kLastChunk = kChunkEndAndLastChunk.substr(2);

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
  headers.reserve(kUsualHeaders);
}

template <bool IsRequest>
ErrorCode Parser<IsRequest>::parse_head(ReadBuffer& buffer) {
  ErrorCode error;
  // The head stays at the buffer's start until it is whole, so that no read moves what has been parsed.
  if (!IsRequest && head_bytes_ == 0) buffer.room();
  unparsed_ = buffer.unread().substr(head_bytes_);
  if (unparsed_.empty()) return error;
  head_bytes_ += this->put(asio::buffer(unparsed_), error);
  if (this->is_header_done()) buffer.consume(head_bytes_);
  // Beast's own limit counts only what it is given in one call.
  if (head_bytes_ > kMaxHeadBytes) return ParseError::header_limit;
  return error == ParseError::need_more ? ErrorCode() : error;
}

template <bool IsRequest>
ErrorCode Parser<IsRequest>::parse_body(ReadBuffer& buffer, std::string_view& body) {
  ErrorCode error;
  body = body_ = {};
  // Beast fails an assertion if it resumes an empty chunked body of which it has fewer than these bytes.
  if (this->chunked() && !has_body_begun_ && buffer.unread().starts_with('0') &&
      buffer.unread().size() < kLastChunk.size())
    return error;
  this->eager(true);
  while (!error && !this->is_done() && !buffer.unread().empty()) {
    buffer.consume(this->put(asio::buffer(buffer.unread()), error));
  }
  body = body_;
  return error == ParseError::need_more ? ErrorCode() : error;
}

template <bool IsRequest>
ErrorCode Parser<IsRequest>::read_at_once(Socket& socket, ReadBuffer& buffer) {
  const asio::mutable_buffer room = buffer.room();
  if (room.size() == 0) return ParseError::buffer_overflow;
  ErrorCode error;
  buffer.commit(socket.read_at_once(room, error));
  if (error && is_end_of_stream(error) && this->is_header_done() && this->need_eof()) {
    error = {};
    this->put_eof(error);
  }
  return error;
}

template <bool IsRequest>
Coroutine<ErrorCode> Parser<IsRequest>::read(Socket& socket, ReadBuffer& buffer) {
  const auto [error] = co_await socket.until_readable();
  co_return error ? error : read_at_once(socket, buffer);
}

template <bool IsRequest>
Coroutine<ErrorCode> Parser<IsRequest>::read_head(Socket& socket, ReadBuffer& buffer) {
  while (true) {
    ErrorCode error = parse_head(buffer);
    if (error || this->is_header_done()) co_return error;
    std::tie(error) = co_await socket.until_readable();
    if (!error) error = read_at_once(socket, buffer);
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
  if constexpr (IsRequest) {
    headers.add(name, value);
  } else {
    const bool is_in_place = value.data() >= unparsed_.begin() && value.data() <= unparsed_.end();
    headers.push_back({name, is_in_place ? std::string_view(value) : unfolded_.emplace_front(value)});
  }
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

void append_headers(std::string& head, const Headers& headers) {
  for (const Header& header : headers) append_header(head, header.name, header.value);
}

PendingWrite::PendingWrite(std::string head, std::string_view body, bool chunked, bool last)
    : before_(std::move(head)), body_(body) {
  if (!chunked) return;
  if (!body.empty()) {
    before_ += fmt::format("{:x}\r\n", body.size());
    after_ = last ? kChunkEndAndLastChunk : kChunkEnd;
  } else if (last) {
    after_ = kLastChunk;
  }
}

Coroutine<ErrorCode> PendingWrite::write_rest(Socket& socket, std::size_t sent) const {
  if (sent == 0) sent = write_at_once(socket);
  if (sent == size()) co_return ErrorCode();
  Socket::Parts rest = parts();
  for (asio::const_buffer& part : rest) {
    const std::size_t done = std::min(sent, part.size());
    part += done;
    sent -= done;
  }
  const auto [error, count] = co_await asio::async_write(socket, rest, kAwait);
  co_return error;
}

}  // namespace tbhub::http
