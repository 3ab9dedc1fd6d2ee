#pragma once

#include <sys/stat.h>

#include <functional>

#include "common/base/files.hpp"
#include "common/base/text.hpp"

namespace tbhub::agent {

constexpr int kMaxJobFiles = 100000;
constexpr int kMaxJobFolderDepth = 32;

struct FoundFile {
  /// The path is relative to the top of the walk.
  std::string path;
  const Fd& folder;
  std::string name;
  struct stat status;

  /// Returns the file's size, capped so that sparse files cannot make a sum overflow.
  [[nodiscard]] std::int64_t counted_bytes() const {
    return std::min<std::int64_t>(status.st_size, 64 * kKiB * kGiB);
  }
  /// Returns an empty descriptor if the name no longer leads to a plain file.
  [[nodiscard]] Fd open() const;
};

/// Describes the limits above, and the limit on the files' size, for a message.
std::string over_limits(std::int64_t max_bytes);

/// Visits the plain files in a folder that a job may be changing, and follows no symlink. Returns false if
/// the limits above made it leave some out.
bool walk_files(const Path& top, const std::function<void(const FoundFile&)>& visit);

}  // namespace tbhub::agent
