#include "common/http/server.hpp"

#include <future>

#include "common/http/authority.hpp"
#include "common/http/client.hpp"
#include "tests/unit/support.hpp"

namespace tbhub {

TEST_CASE("a TLS peer that has gone raises no SIGPIPE, which only services block") {
  const auto certificate = std::make_shared<http::Certificate>(http::self_signed_pair());
  std::stop_source client;
  std::promise<http::Respond> asked;
  const http::Handle hang_up{.run = [&](const http::Request& /*request*/, const http::Respond& respond) {
    asked.set_value(respond);
    client.request_stop();
  }};
  http::Server server({.host = "127.0.0.1"}, 1);
  server.start([&hang_up](http::Request& /*request*/) { return http::Action(hang_up); }, {certificate});
  const http::Address address{.host = "127.0.0.1",
                              .port = server.port(),
                              .tls = true,
                              .trust = {.fingerprint = certificate->fingerprint()}};
  CHECK_THROWS(http::fetch(address, {.target = "/"}, {.stop = client.get_token()}));

  std::promise<void> ended;
  const auto note_end = [&ended](void* /*slot*/) { ended.set_value(); };
  asked.get_future().get()({.body = std::string(8 * kMiB, 'x'), .slot = {nullptr, note_end}});
  CHECK(ended.get_future().wait_for(30s) == std::future_status::ready);
}

TEST_CASE("a response comes whole, whether or not its head and body are joined for one write") {
  http::Server server({.host = "127.0.0.1"}, 1);
  server.start([](http::Request& request) { return http::Response{.body = request.target}; });
  for (std::size_t size = 3 * kKiB; size < 5 * kKiB; size += 37) {
    const std::string target = "/" + std::string(size, 'x') + "end";
    CHECK(http::fetch({.host = "127.0.0.1", .port = server.port()}, {.target = target}).body == target);
  }
}

TEST_CASE("no line break in a header's value adds a header") {
  const std::string value = GENERATE("a\rB: c", "a\nB: c");
  std::string head = "First: 1\r\n";
  http::append_header(head, "Second", value);
  CHECK(head == "First: 1\r\nSecond: a B: c\r\n");
}

}  // namespace tbhub
