#pragma once

#include "agent/cache/replica.hpp"
#include "common/protocol/feed.hpp"

namespace tbhub::agent {

/// A trial's event file without the points that the master has too, so that each shows once.
class EditedCopy {
 public:
  explicit EditedCopy(Path file) : file_(std::move(file)) {}
  EditedCopy(const EditedCopy&) = delete;
  ~EditedCopy();

  /// Catches up with the cache's copy, which lies at `source`. Throws if a disk fails.
  void update(const Path& source, const CachedFile& cached, const protocol::StoredFrom& stored_from);

  [[nodiscard]] const Path& file() const { return file_; }
  /// As in `Copy`.
  [[nodiscard]] std::uint64_t id() const { return id_; }
  [[nodiscard]] std::int64_t bytes() const { return bytes_; }

 private:
  [[nodiscard]] bool shows_any_of(const protocol::StoredFrom& stored_from) const;
  void hide_in(std::string& records, const protocol::StoredFrom& stored_from);

  Path file_;
  std::uint64_t id_ = 0;
  std::uint64_t source_id_ = 0;
  std::int64_t bytes_ = 0;
  /// By tag, the last step that it shows of a series which the master may come to have.
  protocol::StoredFrom shown_through_;
};

}  // namespace tbhub::agent
