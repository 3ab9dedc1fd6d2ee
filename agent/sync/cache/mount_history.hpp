#pragma once

#include <optional>
#include <set>

#include "common/base/files.hpp"

namespace tbhub::agent {

/// Remembers on which mounts a replica's files were found, to tell deleted files from those whose filesystem
/// is unmounted. One thread uses it at a time.
class MountHistory {
 public:
  /// `file` keeps the mount points for the next replica of the source.
  explicit MountHistory(Path file) : file_(std::move(file)) {}

  /// Makes the next call read the mount table again.
  void begin_pass() { mounted_.reset(); }
  bool has(const std::string& point) { return mounted().contains(point); }
  /// Records that a file exists at this real path.
  void note_present(std::string_view path);
  /// Returns the mount point that this real path was under, if it is not mounted now, and else an empty
  /// string.
  std::string missing_for(std::string_view path);
  void save();

 private:
  using Points = std::set<std::string, std::less<>>;

  const Points& mounted();
  Points& known();

  Path file_;
  std::optional<Points> mounted_;
  std::optional<Points> known_;
  bool has_changed_ = false;
};

}  // namespace tbhub::agent
