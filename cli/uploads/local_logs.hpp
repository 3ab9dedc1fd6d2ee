#pragma once

#include <sys/stat.h>

#include <map>

#include "common/base/files.hpp"
#include "common/base/text.hpp"
#include "common/base/time.hpp"

namespace tbhub::cli {

/// Differs whenever a file has been written or replaced.
struct FileStamp {
  std::int64_t size = 0;
  std::int64_t modified_ns = 0;
  std::uint64_t inode = 0;

  static FileStamp of(const struct stat& status);
  bool operator==(const FileStamp&) const = default;
};

/// Finds the files under a folder that a board would read. It polls, because the filesystems of clusters send
/// no events, and takes a fixed share of a core however large the folder is.
class LocalLogs {
 public:
  explicit LocalLogs(Path root) : root_(std::move(root)) {}

  /// By path within the folder. Empty files are left out.
  using Files = std::map<std::string, FileStamp>;
  /// Returns all files.
  Files search();
  /// Returns all files if a search is due, and otherwise those that were written lately.
  Files poll();
  /// Returns why the last call left files or folders out.
  [[nodiscard]] const Strings& problems() const { return problems_; }

 private:
  void search_folder(const std::string& folder, std::vector<std::pair<dev_t, ino_t>>& above, Files& found);
  void add_file(const std::string& path, Files& found);
  void note_problem(const std::string& path, std::string_view why);

  Path root_;
  Time next_search_;
  Strings recent_;
  Strings problems_;
};

}  // namespace tbhub::cli
