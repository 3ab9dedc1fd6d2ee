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

}  // namespace tbhub
