#pragma once

#include <sys/stat.h>

#include <functional>

#include "common/base/files.hpp"
#include "common/base/text.hpp"

namespace tbhub::agent {

constexpr int kMaxJobFiles = 100000;
constexpr int kMaxJobFolderDepth = 32;

struct FoundFile {
  /// From the top of the walk.
  std::string path;
  const Fd& folder;
  std::string name;
  struct stat status;

  /// Its size, capped so that sparse files cannot make a sum overflow.
  [[nodiscard]] std::int64_t counted_bytes() const {
    return std::min<std::int64_t>(status.st_size, 64 * kKiB * kGiB);
  }
  /// Empty if it is no plain file any more.
  [[nodiscard]] Fd open() const;
};

/// Names these limits, and that on the files' size.
std::string over_limits(std::int64_t max_bytes);

/// Visits the plain files in a folder that a job may be changing, and follows no link. Returns false if it
/// had to leave some out for the limits above.
bool walk_files(const Path& top, const std::function<void(const FoundFile&)>& visit);

}  // namespace tbhub::agent
