#pragma once

#include <optional>
#include <set>

#include "common/base/files.hpp"

namespace tbhub::agent {

/// Remembers on which mounts a replica's files were found, to tell files that were deleted from those whose
/// filesystem is away. One thread uses it at a time.
class MountHistory {
 public:
  /// `file` keeps them for the next replica of the source.
  explicit MountHistory(Path file) : file_(std::move(file)) {}

  /// The next call below looks anew at what is mounted.
  void begin_pass() { mounted_.reset(); }
  bool has(const std::string& point) { return mounted().contains(point); }
  /// A file is there at this real path.
  void note_present(std::string_view path);
  /// The mount point that the file at this real path lay under, if that is not mounted now. Else empty.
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
