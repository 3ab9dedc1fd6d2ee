// What a master and an agent send each other: a message is refused, or survives being sent on.

#include "common/protocol/feed.hpp"
#include "common/protocol/messages.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace tbhub {
namespace {

template <class Decode>
void check_round_trip(std::string_view input, Decode decode) {
  std::string text;
  try {
    text = protocol::encode(decode(input));
  } catch (const std::exception&) {
    return;  // which closes the link
  }
  expect(protocol::encode(decode(text)) == text);
}

}  // namespace

void fuzz(std::string_view input) {
  check_round_trip(input, protocol::decode_agent_message);
  check_round_trip(input, protocol::decode_master_message);
  check_round_trip(input, protocol::decode_feed_request);
  check_round_trip(input, protocol::decode_visibility_question);
  try {
    protocol::FeedDecoder().feed(input, [](const protocol::TrialUpdate& /*update*/) {});
  } catch (const std::exception&) {
    return;
  }
}

}  // namespace tbhub
