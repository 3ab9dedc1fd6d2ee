#pragma once

#include <sys/stat.h>

#include <functional>

#include "common/base/files.hpp"

namespace tbhub::agent {

constexpr int kMaxJobFiles = 100000;
constexpr int kMaxJobFolderDepth = 32;

struct FoundFile {
  /// From the top of the walk.
  std::string path;
  const Fd& folder;
  std::string name;
  struct stat status;

  /// Empty if it is no plain file any more.
  [[nodiscard]] Fd open() const;
};

/// Visits the plain files in a folder that a job may be changing, and follows no link. Returns false if it
/// had to leave some out for the limits above.
bool walk_files(const Path& top, const std::function<void(const FoundFile&)>& visit);

}  // namespace tbhub::agent
