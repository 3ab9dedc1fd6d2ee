#pragma once

#include <functional>
#include <map>
#include <stop_token>

#include "agent/sync/sources/selection.hpp"
#include "common/base/time.hpp"

namespace tbhub::agent {

constexpr std::size_t kMaxSourceFiles = 500000;
inline std::string too_many_files_message(const std::string& uri) {
  return quote(uri) + " holds over " + std::to_string(kMaxSourceFiles) + " files of logs; name a part of it";
}

struct FileVersion {
  std::int64_t size = -1;
  /// The stamp differs after any change that the filesystem or the store can report.
  std::string stamp;
  /// The hash of the content, if the store has one.
  std::string hash;
  /// True if the file changed so recently that a further change might leave the stamp as it is.
  bool is_racy = false;
  /// The real path of a local file that is reached through a symlink, and otherwise empty.
  std::string real_path;
  /// The inode differs if another file has taken the name. It is zero where inodes cannot be trusted.
  std::uint64_t inode = 0;

  bool operator==(const FileVersion&) const = default;
};

/// Where a local source's paths lead.
struct RealPaths {
  /// The source's own path, as `resolved_for_owner` returns it.
  std::string source;
  /// The real path of each selection's `personal_root`.
  std::map<std::string, std::string> personal_roots;

  bool operator==(const RealPaths&) const = default;
};

/// What is known of a source.
struct Listing {
  RealPaths real_paths;
  /// The files are keyed by path within the source, so a run's files are in name order.
  std::map<std::string, FileVersion> files;
  /// The files and folders that exist but could not be read, each with the reason.
  std::map<std::string, std::string> problems;
  bool exists = true;
  bool has_other_files = false;
  /// True while a full scan is unfinished.
  bool searching = false;
  /// When the reader has more to do, even if no poll is due then.
  Time next_scan = Time::max();
};

enum class ScanMode : std::uint8_t {
  /// Checks only the paths that inotify has reported, and what an earlier scan left to do.
  Changes,
  /// Checks as much as the reader's budget allows, the likely places first.
  Poll,
  /// Polls with the smaller budget of a source that has not changed for a long time.
  QuietPoll,
  /// Checks everything.
  Full,
};

inline bool is_poll(ScanMode mode) { return mode == ScanMode::Poll || mode == ScanMode::QuietPoll; }

/// Lists and reads a source. Calls may block for a long time, and throw errors written for the board's owner.
class SourceReader {
 public:
  using Take = std::function<void(std::string_view bytes)>;

  virtual ~SourceReader() = default;
  /// The result stays valid until the next scan.
  virtual const Listing& scan(ScanMode mode, const WantedFiles& wanted, const std::stop_token& stop) = 0;
  /// Passes up to `length` bytes to `take`, piece by piece. Returns false if the file is gone. Between two
  /// scans, up to `parallel_reads` threads may call this at once.
  virtual bool read(const std::string& path, std::int64_t offset, std::int64_t length, const Take& take,
                    const std::stop_token& stop) = 0;
  /// Returns the file's MD5, where the listing left it out to save requests. The result is empty if the file
  /// has no MD5, and absent if the file no longer has that size.
  virtual std::optional<std::string> look_up_hash(const std::string& /*path*/, std::int64_t /*size*/,
                                                  const std::stop_token& /*stop*/) {
    return "";
  }
  [[nodiscard]] virtual std::size_t parallel_reads() const = 0;
  /// Returns how many requests the reader has sent to a store. Any thread may call this.
  [[nodiscard]] virtual std::int64_t requests() const { return 0; }
};

}  // namespace tbhub::agent
