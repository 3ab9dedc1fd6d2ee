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

/// What is indexed of an event file, from its beginning and with no gap.
struct Indexed {
  /// Open only for reading. The extents stay valid for as long as it is held.
  std::shared_ptr<const Fd> index;
  std::vector<Extent> segments;
  std::int64_t bytes = 0;
};

/// Asks for room on disk, or with a negative number gives some back. False if there is none.
using ReserveSpace = std::function<bool(std::int64_t bytes)>;

/// The segments of many event files, appended to one file. It never looks into one, as the agent must parse
/// nothing that users wrote. Any thread may call it, and a failure of the disk is a `std::system_error`.
class IndexFile {
 public:
  IndexFile(Path path, ReserveSpace reserve) : path_(std::move(path)), reserve_(std::move(reserve)) {}

  /// Takes up the segments of these files, which are given by ID with their lengths, and cuts off whatever is
  /// in doubt. Returns its size, for which it claims nothing.
  std::int64_t load(const std::map<std::uint64_t, std::int64_t>& lengths);
  /// Lets the next `load` trust it without reading it all: until a reboot, or if synced for good.
  void seal(Durability durability);
  struct Verification {
    std::uint64_t file_id = 0;
    bool is_intact = false;
  };
  /// Checks one of the segments that `load` has trusted. Nothing if none is left.
  std::optional<Verification> verify_next();

  /// The segment takes the place of those that its range overlaps. False if there is no room.
  [[nodiscard]] bool add(std::uint64_t file_id, std::int64_t begin, std::int64_t end,
                         std::string_view segment);
  void forget(std::uint64_t file_id);
  /// Rewrites the file if over half of it is of no more use. Returns whether it did.
  bool compact();

  [[nodiscard]] Indexed find(std::uint64_t file_id) const;
  /// Where a range that follows all of a file's segments should begin instead, so as to replace the small
  /// ones before it. Each byte is so parsed a few times more, and a file that grows by appends has few
  /// segments.
  [[nodiscard]] std::int64_t merged_begin(std::uint64_t file_id, std::int64_t begin, std::int64_t end) const;

 private:
  struct Entry {
    std::int64_t end = 0;
    Extent extent;
  };
  /// By where its range begins.
  using Entries = std::map<std::int64_t, Entry>;

  void open_at(Fd writing) REQUIRES(write_mutex_, mutex_);
  void record(std::uint64_t file_id, std::int64_t begin, const Entry& entry) REQUIRES(write_mutex_, mutex_);
  void erase(Entries& entries, Entries::iterator first, Entries::iterator last)
      REQUIRES(write_mutex_, mutex_);
  [[nodiscard]] Path seal_path() const { return Path(path_) += ".seal"; }

  Path path_;
  ReserveSpace reserve_;

  /// Held by whoever changes anything, also during I/O.
  Mutex write_mutex_;
  Fd writing_ GUARDED_BY(write_mutex_);
  std::int64_t size_ GUARDED_BY(write_mutex_) = 0;
  /// The bytes that `files_` still uses.
  std::int64_t live_bytes_ GUARDED_BY(write_mutex_) = 0;
  std::optional<Durability> sealed_ GUARDED_BY(write_mutex_);
  /// Segments by their file and the beginning of their range.
  std::vector<std::pair<std::uint64_t, std::int64_t>> unverified_ GUARDED_BY(write_mutex_);

  /// Guards the rest against readers, and is held only briefly.
  mutable Mutex mutex_;
  std::shared_ptr<const Fd> reading_ GUARDED_BY(mutex_);
  std::map<std::uint64_t, Entries> files_ GUARDED_BY(mutex_);
};

}  // namespace tbhub::agent::data
