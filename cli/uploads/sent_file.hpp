#pragma once

#include <optional>

#include "cli/uploads/local_logs.hpp"
#include "common/base/json.hpp"
#include "common/protocol/upload.hpp"

namespace tbhub::cli {

/// Compares one local file with what the master has of it, and cuts the rest into pieces.
class SentFile {
 public:
  /// Takes the master's word on the file, from a listing or from the answer to a piece.
  void set_stored(const Json& file);

  /// Whether this version of the file has been dealt with.
  [[nodiscard]] bool has_handled(const FileStamp& stamp) const { return handled_ == stamp; }
  /// Has a file that was left out tried again, though it has not changed.
  void forgive() { handled_ = has_failed_ ? FileStamp() : handled_; }
  /// Estimates how much is still to be sent.
  [[nodiscard]] std::int64_t unsent_bytes(const FileStamp& stamp) const;

  struct Next {
    protocol::Piece piece;
    bool replaces = false;
    std::string bytes;
  };
  /// Returns nothing once the master has all that `stamp` covers. Throws if the file cannot be read, or is an
  /// event file that does not continue the stored one and may not replace it. A piece that is larger than
  /// `room` comes without its bytes.
  std::optional<Next> next_piece(const Path& root, const std::string& path, const FileStamp& stamp,
                                 bool may_replace, std::int64_t room);

 private:
  struct Prefix {
    std::int64_t size = 0;
    std::uint32_t crc32 = 0;
    bool operator==(const Prefix&) const = default;
  };
  std::optional<Next> next_of_events(const Fd& file, const FileStamp& stamp, bool may_replace);
  std::optional<Next> next_of_whole(const Fd& file, const FileStamp& stamp);
  /// Whether the file begins with those bytes. What this client has just sent is not read again.
  bool begins_with(const Fd& file, const Prefix& prefix);
  static Next piece_after(const Prefix& before, std::int64_t end);
  std::string read_piece(const Fd& file, const protocol::Piece& piece);

  Prefix stored_;
  Prefix partial_;
  /// The local file is known to begin like this, as long as it has that inode and the prefix ends in that
  /// tail.
  Prefix known_;
  std::uint64_t known_inode_ = 0;
  std::string known_tail_;
  /// The version of a whole file that `known_` is about.
  FileStamp known_version_;
  FileStamp handled_;
  bool has_failed_ = false;
};

}  // namespace tbhub::cli
