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
  /// Differs after any change that the store can tell of.
  std::string stamp;
  /// Of the content, where the store has one.
  std::string hash;
  /// So recent that a further change might leave the stamp as it is.
  bool is_racy = false;
  /// Where a local file lies, if a link leads there.
  std::string real_path;
  /// Differs if another file has taken the name. Zero where that cannot be told.
  std::uint64_t inode = 0;

  bool operator==(const FileVersion&) const = default;
};

/// Where a local source's paths lead.
struct RealPaths {
  /// The source itself, as `resolved_for_owner` has it.
  std::string source;
  /// By the selections' landmarks.
  std::map<std::string, std::string> personal_roots;

  bool operator==(const RealPaths&) const = default;
};

/// What is known of a source.
struct Listing {
  RealPaths real_paths;
  /// By path within the source, so a run's files are in name order.
  std::map<std::string, FileVersion> files;
  /// Files and folders that are there but could not be looked at, each with the reason.
  std::map<std::string, std::string> problems;
  bool exists = true;
  bool has_other_files = false;
  /// A thorough look is not over yet.
  bool searching = false;
  /// When the reader has more to do, even if no poll is due.
  Time next_scan = Time::max();
};

enum class ScanMode : std::uint8_t {
  /// Only what the reader has been told of, or has left to do.
  Changes,
  /// As much as its budget allows, the likely places first.
  Poll,
  /// The same, with the smaller budget of a source that has been still for long.
  QuietPoll,
  Full,
};

inline bool is_poll(ScanMode mode) { return mode == ScanMode::Poll || mode == ScanMode::QuietPoll; }

/// A place that holds event files. Calls may block for long, and throw errors written for the board's owner.
class SourceReader {
 public:
  using Take = std::function<void(std::string_view bytes)>;

  virtual ~SourceReader() = default;
  /// The result lasts until the next look.
  virtual const Listing& scan(ScanMode mode, const WantedFiles& wanted, const std::stop_token& stop) = 0;
  /// Passes on up to `length` bytes, piece by piece. False if the file is gone. Between two looks, up
  /// to `parallel_reads` threads may call it.
  virtual bool read(const std::string& path, std::int64_t offset, std::int64_t length, const Take& take,
                    const std::stop_token& stop) = 0;
  /// The file's MD5, where the listing leaves it out to save requests. Empty if it has none, and absent if it
  /// no longer has that size.
  virtual std::optional<std::string> look_up_hash(const std::string& /*path*/, std::int64_t /*size*/,
                                                  const std::stop_token& /*stop*/) {
    return "";
  }
  [[nodiscard]] virtual std::size_t parallel_reads() const = 0;
  /// How many an object store has got. Any thread may ask.
  [[nodiscard]] virtual std::int64_t requests() const { return 0; }
};

}  // namespace tbhub::agent
