#pragma once

#include <array>
#include <atomic>
#include <unordered_map>

#include "common/http/message.hpp"
#include "master/core/model/credential.hpp"
#include "master/http/call.hpp"

namespace tbhub::master {

/// Returns the key under which a caller's load is counted. A share link has its own key, so its guests cannot
/// use up the share of the user who made it.
std::string client_of(const Caller& caller);

/// Counts what each user has under way at this master, and refuses what is past their share. Any thread may
/// call this class, and no call blocks.
class UserLoad {
 public:
  enum class Kind : std::uint8_t {
    /// A connection with a request under way, other than a report.
    Request,
    /// A call that waits for a worker, or has one.
    Call,
    Stream,
    /// A training script's call. Determined's SDK never retries, so reports have a far higher limit.
    Report,
  };

  /// Throws `ResourceExhausted` if the caller is at the limit. Each copy of the slot counts.
  [[nodiscard]] http::Slot take(const Caller& caller, Kind kind);
  /// Counts a reply until it has been sent. A reply is never refused, because it has been made already.
  [[nodiscard]] http::Slot hold_reply(const Caller& caller, std::size_t bytes);
  /// Counts a piece of a stream in the same way.
  [[nodiscard]] http::BodyStream::Piece hold_piece(const Caller& caller, http::BodyStream::Piece piece);
  /// How long a stream's next piece should be. Streams go on in small pieces while replies are unread.
  [[nodiscard]] std::int64_t piece_bytes(const Caller& caller);
  /// Whether the caller must read some replies before more are made for them.
  [[nodiscard]] bool has_unread_replies(const Caller& caller);
  /// Throws `ResourceExhausted` if `has_unread_replies` holds.
  void require_replies_read(const Caller& caller);

 private:
  struct Usage {
    Usage();
    /// There is a pointer for each kind. A slot is a copy of the pointer, so its use count is the tally.
    std::array<http::Slot, 4> tallies;
    std::shared_ptr<std::atomic<std::size_t>> reply_bytes = std::make_shared<std::atomic<std::size_t>>(0);
  };

  const Usage& usage_of(const Caller& caller);

  SharedMutex mutex_;
  std::unordered_map<std::string, Usage> usage_ GUARDED_BY(mutex_);
};

}  // namespace tbhub::master
