// The relay's framing: a message must read the same however it is cut up, and the same again once passed on.

#include <cstring>

#include "common/http/forwarded.hpp"
#include "common/http/url.hpp"
#include "common/http/wire.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace tbhub {
namespace {

struct Message {
  std::string head;
  std::string body;
  /// Of the input. Where the next message begins.
  std::size_t length = 0;
  http::Headers headers;
};

template <class Parser>
std::optional<Message> parse(std::string_view input, std::size_t piece_bytes) {
  Parser parser;
  http::ReadBuffer buffer;
  Message message;
  std::size_t given = 0;
  while (!parser.is_done()) {
    const auto room = buffer.room();
    const std::size_t count = std::min({piece_bytes, room.size(), input.size() - given});
    if (count == 0) return std::nullopt;
    std::memcpy(room.data(), input.data() + given, count);
    buffer.commit(count);
    given += count;
    if (!parser.is_header_done()) {
      if (parser.parse_head(buffer)) return std::nullopt;
      if (!parser.is_header_done()) continue;
      for (const auto& header : parser.headers) message.headers.add(header.name, header.value);
    }
    std::string_view piece;
    if (parser.parse_body(buffer, piece)) return std::nullopt;
    message.body += piece;
  }
  message.length = given - buffer.unread().size();
  message.headers.remove("Content-Length");
  message.headers.remove("Transfer-Encoding");
  message.head =
      parser.method.empty() ? http::status_line(200) : http::request_line(parser.method, parser.target);
  http::append_headers(message.head, message.headers);
  return message;
}

template <class Parser>
std::optional<Message> check_framing(std::string_view input) {
  std::optional<Message> whole = parse<Parser>(input, input.size());
  const std::optional<Message> cut = parse<Parser>(input, 1 + input.size() % 7);
  if (whole && cut)
    expect(whole->head == cut->head && whole->body == cut->body && whole->length == cut->length);
  if (!whole || whole->headers.size() >= http::kMaxHeaders) return whole;
  const std::string sent =
      fmt::format("{}Content-Length: {}\r\n\r\n{}", whole->head, whole->body.size(), whole->body);
  const std::optional<Message> again = parse<Parser>(sent, sent.size());
  expect(again && again->head == whole->head && again->body == whole->body && again->length == sent.size());
  return whole;
}

}  // namespace

void fuzz(std::string_view input) {
  check_framing<http::ResponseParser>(input);
  const std::optional<Message> message = check_framing<http::RequestParser>(input);
  if (!message) return;
  http::Request request{.headers = message->headers, .peer_address = "10.0.0.1"};
  http::apply_forwarded_headers(request, {*http::Network::parse("10.0.0.0/8")});
  request.headers.set("Cookie",
                      request.cookies_without([](std::string_view name) { return name == "auth"; }));
  expect(request.cookies("auth").empty());
  try {
    std::ignore = http::Query(message->body).count("limit");
    http::parse_url(request.headers.get("Referer"));
  } catch (const Error& error) {
    expect(error.code() == Code::InvalidArgument);
  }
}

}  // namespace tbhub
