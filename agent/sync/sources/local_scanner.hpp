#pragma once

#include <deque>
#include <memory>

#include "agent/sync/paths/rules.hpp"
#include "agent/sync/sources/reader.hpp"

namespace tbhub::agent {

/// Keeps a listing of a local tree, and updates it one path at a time. The scanner remembers each folder's
/// stamp, so an unchanged folder costs one `stat`, however many files it holds.
class LocalScanner {
 public:
  /// Starts to watch a path within the tree, for as long as the result is kept.
  using Watch = std::function<std::shared_ptr<void>(const std::string& path)>;

  struct Folder {
    /// An empty stamp makes the next check read the folder, even if it looks unchanged.
    std::string stamp;
    /// The inode is zero on a filesystem whose stamps and inode numbers cannot be trusted.
    ino_t inode = 0;
    std::size_t real_path_hash = 0;
    /// A large folder that keeps changing is not read again before this time.
    Time skip_until;
    bool has_other_files = false;
    std::shared_ptr<void> watch;
  };

  LocalScanner(std::string root, const ResolvedRules& rules, const WantedFiles& wanted, Watch watch,
               Time (*clock)())
      : root_(std::move(root)), rules_(rules), wanted_(wanted), watch_(std::move(watch)), clock_(clock) {}

  void check_file(const std::string& path);
  /// Reads the folder if it has changed, and queues its new subfolders.
  void check_folder(const std::string& path);
  /// Checks a path that may be a file, a folder or gone.
  void check(const std::string& path);

  /// Resolves the files' real paths again, after a symlink on the way to them has changed.
  void relocate_files();

  /// Queues a check of a folder and its files.
  void enqueue(const std::string& folder);
  /// Checks the queued folder that is likeliest to hold logs. Returns false if the queue was empty.
  bool check_next_queued();

  Listing listing;
  std::map<std::string, Folder> folders{{"", {}}};
  /// New runs tend to appear in these folders: those above the listed files, and those that have changed.
  std::set<std::string> likely{""};
  /// The files that have changed lately, each with the time of its last change.
  std::map<std::string, Time> growing;

 private:
  [[nodiscard]] std::string full_path(const std::string& path) const;
  [[nodiscard]] std::string real_path_if_symlinked(const std::string& path) const;
  [[nodiscard]] bool repeats_an_ancestor(const std::string& path) const;
  void read_folder(const std::string& path);
  void take_entries(const std::string& path, const std::string& real_path, const Fd& opened);
  void add_folder(const std::string& path);
  void mark_likely(const std::string& folder);
  void forget(const std::string& path);
  void forget_file(const std::string& path);

  std::string root_;
  const ResolvedRules& rules_;
  const WantedFiles& wanted_;
  Watch watch_;
  Time (*clock_)();
  /// A folder's watch does not cover the targets of its symlinks.
  std::map<std::string, std::shared_ptr<void>> symlink_watches_;
  std::deque<std::string> queue_;
  std::deque<std::string> unlikely_queue_;
};

}  // namespace tbhub::agent
