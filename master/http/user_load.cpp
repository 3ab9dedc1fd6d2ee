#include "master/http/user_load.hpp"

namespace tbhub::master {
namespace {

struct Limit {
  std::int64_t most;
  std::string_view what;
  std::string_view advice;
};

/// The limits are in the order of `UserLoad::Kind`. One user's requests and reports together leave some of a
/// server's connections to others.
constexpr std::array kLimits{Limit{1000, "connections in use", "close some, or wait for their responses"},
                             Limit{500, "API calls under way", "wait for their answers"},
                             Limit{500, "streams open", "close some"},
                             Limit{6000, "reports under way", "report from fewer processes"}};
constexpr std::size_t kMaxReplyBytes = 64 * kMiB;

}  // namespace

std::string client_of(const Caller& caller) {
  return caller.is_guest() ? "link " + std::to_string(caller.credential->id)
                           : std::to_string(caller.user->id);
}

UserLoad::Usage::Usage() {
  for (http::Slot& tally : tallies) tally = std::make_shared<char>();
}

const UserLoad::Usage& UserLoad::usage_of(const Caller& caller) {
  const std::string key = client_of(caller);
  {
    const ReadLock lock(mutex_);
    if (const auto found = usage_.find(key); found != usage_.end()) return found->second;
  }
  const Lock lock(mutex_);
  return usage_[key];
}

http::Slot UserLoad::take(const Caller& caller, Kind kind) {
  const auto index = static_cast<std::size_t>(kind);
  http::Slot slot = usage_of(caller).tallies.at(index);
  if (const Limit& limit = kLimits.at(index); slot.use_count() > limit.most + 1) {
    throw Error(Code::ResourceExhausted, "{} {} {}, the most that one user may have; {}",
                caller.is_guest() ? "this share link has" : "you have", limit.most, limit.what, limit.advice);
  }
  return slot;
}

http::Slot UserLoad::hold_reply(const Caller& caller, std::size_t bytes) {
  const auto& total = usage_of(caller).reply_bytes;
  *total += bytes;
  return {total.get(), [total, bytes](void* /*total*/) { *total -= bytes; }};
}

http::BodyStream::Piece UserLoad::hold_piece(const Caller& caller, http::BodyStream::Piece piece) {
  piece.slot = hold_reply(caller, piece.bytes.size());
  return piece;
}

std::int64_t UserLoad::piece_bytes(const Caller& caller) {
  return has_unread_replies(caller) ? 32 * kKiB : kMiB;
}

bool UserLoad::has_unread_replies(const Caller& caller) {
  return *usage_of(caller).reply_bytes > kMaxReplyBytes;
}

void UserLoad::require_replies_read(const Caller& caller) {
  if (!has_unread_replies(caller)) return;
  throw Error(
      Code::ResourceExhausted,
      "you have over {} of replies that are not read yet, the most that one user may have; read them, or "
      "ask for less with `limit`",
      format_size(kMaxReplyBytes));
}

}  // namespace tbhub::master
