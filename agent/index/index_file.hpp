#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "common/base/files.hpp"
#include "common/base/mutex.hpp"

namespace tbhub::agent::data {

/// Where a segment lies in its index.
struct Extent {
  std::int64_t offset = 0;
  std::int64_t size = 0;

  bool operator==(const Extent&) const = default;
};

/// The indexed part of an event file, which runs from its beginning with no gap.
struct Indexed {
  /// The index is open only for reading. The extents stay valid for as long as this descriptor is held.
  std::shared_ptr<const Fd> index;
  std::vector<Extent> segments;
  std::int64_t bytes = 0;
};

/// Asks for room on disk, or with a negative number gives some back. Returns false if there is no room.
using ReserveSpace = std::function<bool(std::int64_t bytes)>;

/// Holds the segments of many event files, appended to one file. This class never looks inside a segment,
/// because the agent must parse nothing that users wrote. Any thread may call it, and a disk failure throws
/// `std::system_error`.
class IndexFile {
 public:
  IndexFile(Path path, ReserveSpace reserve) : path_(std::move(path)), reserve_(std::move(reserve)) {}

  /// Loads the segments of these event files, whose lengths are given by ID, and truncates the index at the
  /// first bad segment. Returns the index's size, for which it reserves nothing.
  std::int64_t load(const std::map<std::uint64_t, std::int64_t>& lengths);
  /// Writes a seal: a small file that lets the next `load` trust the index without reading it all. A cached
  /// seal holds until a reboot, and a synced one for good.
  void seal(Durability durability);
  struct Verification {
    std::uint64_t file_id = 0;
    bool is_intact = false;
  };
  /// Checks one of the segments that `load` has trusted. Returns nothing if none is left.
  std::optional<Verification> verify_next();

  /// Adds a segment in place of those that its range overlaps. Returns false if there is no room.
  [[nodiscard]] bool add(std::uint64_t file_id, std::int64_t begin, std::int64_t end,
                         std::string_view segment);
  void forget(std::uint64_t file_id);
  /// Rewrites the index if over half of it is unused. Returns whether it did.
  bool compact();

  [[nodiscard]] Indexed find(std::uint64_t file_id) const;
  /// Given a range that follows all of a file's segments, returns an earlier beginning that also covers the
  /// small segments before it. Each byte is then parsed a few times more, but a file that grows by appends
  /// keeps few segments.
  [[nodiscard]] std::int64_t merged_begin(std::uint64_t file_id, std::int64_t begin, std::int64_t end) const;

 private:
  struct Entry {
    std::int64_t end = 0;
    Extent extent;
  };
  /// A file's entries, keyed by the beginning of their range.
  using Entries = std::map<std::int64_t, Entry>;

  void open_at(Fd writing) REQUIRES(write_mutex_, mutex_);
  void record(std::uint64_t file_id, std::int64_t begin, const Entry& entry) REQUIRES(write_mutex_, mutex_);
  void erase(Entries& entries, Entries::iterator first, Entries::iterator last)
      REQUIRES(write_mutex_, mutex_);
  [[nodiscard]] Path seal_path() const { return Path(path_) += ".seal"; }

  Path path_;
  ReserveSpace reserve_;

  /// Every change holds this mutex, also during I/O. It is taken before `mutex_`.
  Mutex write_mutex_;
  Fd writing_ GUARDED_BY(write_mutex_);
  std::int64_t size_ GUARDED_BY(write_mutex_) = 0;
  /// The bytes that `files_` still uses.
  std::int64_t live_bytes_ GUARDED_BY(write_mutex_) = 0;
  std::optional<Durability> sealed_ GUARDED_BY(write_mutex_);
  /// The segments that `load` trusted, each named by its file and the beginning of its range.
  std::vector<std::pair<std::uint64_t, std::int64_t>> unverified_ GUARDED_BY(write_mutex_);

  /// Readers need only this mutex, which is never held during a write to disk.
  mutable Mutex mutex_;
  std::shared_ptr<const Fd> reading_ GUARDED_BY(mutex_);
  std::map<std::uint64_t, Entries> files_ GUARDED_BY(mutex_);
};

}  // namespace tbhub::agent::data
