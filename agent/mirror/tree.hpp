#pragma once

#include <mutex>

#include "common/base/files.hpp"
#include "common/base/text.hpp"

namespace tbhub::agent {

/// The folder that a board's TensorBoard reads. Paths are relative to it. Only the agent writes here.
class Tree {
 public:
  /// `staging` is a folder on the same filesystem that TensorBoard does not see.
  Tree(Path root, Path staging) : root_(std::move(root)), staging_(std::move(staging)) {}

  /// The files under a folder.
  [[nodiscard]] Strings files_in(const std::string& folder) const;
  /// For reading and writing in place. Makes the file and its folders if they are missing.
  Fd open(const std::string& path);
  /// Returns whether there was such a file.
  bool remove(const std::string& path);

  /// A draft stays out of sight until it is published, whole.
  Fd open_draft(const std::string& path);
  void publish_draft(const std::string& path);

  /// From now on every change throws, so a reader that hung cannot bring a deleted tree back.
  void close();

 private:
  std::unique_lock<std::mutex> lock_for_change();
  void make_folders_for(const std::string& path) const;
  [[nodiscard]] Path draft_of(const std::string& path) const;

  Path root_;
  Path staging_;
  std::mutex mutex_;
  bool closed_ = false;
};

}  // namespace tbhub::agent
