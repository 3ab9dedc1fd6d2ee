// Decides which parts of a local tree to check, and when.
#include "agent/sync/sources/local_reader.hpp"

#include <fcntl.h>

#include <atomic>

#include "agent/sync/sources/local_scanner.hpp"
#include "agent/sync/sources/path_map.hpp"
#include "common/base/error.hpp"
#include "common/base/mutex.hpp"
#include "common/base/paths.hpp"
#include "common/events/log_files.hpp"

namespace tbhub::agent {
namespace {

/// For each second since the last poll, a poll may check this many likely folders, as many files, and as many
/// other folders.
constexpr std::size_t kChecksPerSecond = 400;
constexpr std::size_t kGrowingPerPoll = 2000;
constexpr Duration kGrowingFor = 10min;
/// A search pauses after this long, so that the files found so far are copied and shown.
constexpr Duration kSearchSlice = 200ms;
/// A missing source is checked this often, because inotify cannot watch it and a check costs one system call.
constexpr Duration kMissingInterval = 1s;
/// After this long, the account's groups are looked up again.
constexpr Duration kIdentityLifetime = 1min;
constexpr std::size_t kMaxChangedPaths = 10000;
constexpr std::int64_t kPieceBytes = 256 * kKiB;

class LocalReader final : public SourceReader {
 public:
  LocalReader(std::string root, PathRules rules, std::shared_ptr<FileWatcher> watcher,
              std::function<void()> on_change, Time (*clock)())
      : root_(std::move(root)),
        rules_(std::move(rules)),
        watcher_(std::move(watcher)),
        on_change_(std::move(on_change)),
        clock_(clock),
        scanner_(
            root_, resolved_rules_, wanted_, [this](const std::string& path) { return watch(path); }, clock) {
  }

  const Listing& scan(ScanMode mode, const WantedFiles& wanted, const std::stop_token& stop) override {
    Listing& listing = scanner_.listing;
    // The rules are resolved for each scan, because an allowed path may be mounted or created later.
    resolved_rules_ = ResolvedRules(rules_);
    RealPaths real_paths;
    for (const Selection& selection : wanted.selections) {
      if (selection.personal_root.starts_with('/'))
        real_paths.personal_roots[selection.personal_root] = resolved(selection.personal_root);
    }
    if (mode == ScanMode::Full || clock_() >= identity_expires_at_) {
      identity_expires_at_ = {};
      identity_ = identity_of(rules_.account);
      identity_expires_at_ = clock_() + kIdentityLifetime;
    }
    const ActingAs user(identity_);
    Lock lock(mutex_);
    const std::set<std::string> changed_paths = std::exchange(changed_paths_, {});
    const bool is_full = std::exchange(overflowed_, false) || mode == ScanMode::Full;
    lock.unlock();

    real_paths.source = resolved_for_owner(root_, rules_);
    if (has_met_moved_file_.exchange(false) || listing.real_paths.source != real_paths.source)
      scanner_.relocate_files();
    listing.real_paths = std::move(real_paths);

    const WantedFiles before = std::exchange(wanted_, wanted);
    if (is_full || before.selections != wanted.selections) {
      listing.searching = true;
      for (const auto& [path, folder] : scanner_.folders) {
        if (is_full || !before.may_hold(path)) scanner_.enqueue(path);
      }
    } else if (mode != ScanMode::Changes || !listing.exists) {
      poll();
    }
    if (before.assets != wanted.assets) {
      for (const auto* assets : {&before.assets, &wanted.assets}) {
        for (const std::string& path : *assets) scanner_.check_file(path);
      }
    }
    for (const std::string& path : changed_paths) scanner_.check(path);

    bool has_more = true;
    for (const Time end = clock_() + kSearchSlice; has_more && clock_() < end && !stop.stop_requested();) {
      has_more = scanner_.check_next_queued();
    }
    listing.searching = listing.searching && has_more;
    listing.next_scan = has_more ? clock_() : listing.exists ? Time::max() : clock_() + kMissingInterval;
    listing.has_other_files =
        !listing.files.empty() ||
        std::ranges::any_of(scanner_.folders, [](const auto& entry) { return entry.second.has_other_files; });
    return listing;
  }

  bool read(const std::string& path, std::int64_t offset, std::int64_t length, const Take& take,
            const std::stop_token& /*stop*/) override {
    const Fd file = open_allowed(path);
    if (!file) return false;
    for (const std::int64_t end = offset + length; offset < end;) {
      const std::string piece =
          read_at(file, offset, static_cast<std::size_t>(std::min(kPieceBytes, end - offset)));
      if (piece.empty()) break;
      offset += std::ssize(piece);
      take(piece);
    }
    return true;
  }

  [[nodiscard]] std::size_t parallel_reads() const override { return 4; }

 private:
  /// Returns an empty descriptor if the file is gone or is not a plain file. It also does if the real path
  /// has changed since the listing, because boards decide by the listed path whether to show the file.
  [[nodiscard]] Fd open_allowed(const std::string& path) {
    const std::string full = join_path(root_, path);
    const ActingAs user(identity_);
    // The file is first opened with O_PATH, because opening a pipe or a device for reading could hang or do
    // harm.
    const Fd found(open(full.c_str(), O_PATH | O_CLOEXEC));
    if (!found && is_gone(errno)) return {};
    if (!found) throw Error(Code::PermissionDenied, "{}", unreadable_message(full, errno));
    const std::string real_path = real_path_of(found);
    if (!resolved_rules_.allows(real_path))
      throw Error(Code::PermissionDenied, "{}", forbidden_message(full));
    const auto listed = scanner_.listing.files.find(path);
    if (listed == scanner_.listing.files.end() ||
        listed->second.real_path != (real_path == full ? "" : real_path)) {
      has_met_moved_file_ = true;
      return {};
    }
    if (!S_ISREG(status_of(found).st_mode)) return {};
    Fd file(open(found.proc_path().c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) throw Error(Code::PermissionDenied, "{}", unreadable_message(full, errno));
    return file;
  }

  void poll() {
    const auto seconds =
        static_cast<std::size_t>(std::clamp<std::int64_t>((clock_() - polled_at_) / 1s, 1, 30));
    const std::size_t budget = seconds * kChecksPerSecond;
    polled_at_ = clock_();
    std::erase_if(scanner_.growing,
                  [this](const auto& entry) { return polled_at_ - entry.second > kGrowingFor; });

    const auto check_file = [this](const std::string& path) { scanner_.check_file(path); };
    const auto check_folder = [this](const std::string& path) { scanner_.check_folder(path); };
    check_next(scanner_.growing, growing_cursor_, kGrowingPerPoll, check_file);
    check_next(scanner_.likely, likely_cursor_, budget, check_folder);
    check_next(scanner_.listing.files, file_cursor_, budget, [&](const std::string& path) {
      if (!scanner_.growing.contains(path)) check_file(path);
    });
    check_next(scanner_.folders, folder_cursor_, budget, [&](const std::string& path) {
      if (!scanner_.likely.contains(path)) check_folder(path);
    });
  }

  /// Checks the next `count` keys after the cursor, or fewer if a slow filesystem uses up the time.
  template <class Map, class Check>
  void check_next(const Map& map, std::string& cursor, std::size_t count, const Check& check) const {
    const Time end = clock_() + kSearchSlice;
    for (const std::string& path : next_keys(map, cursor, count)) {
      check(path);
      cursor = path;
      if (clock_() > end) break;
    }
  }

  std::shared_ptr<void> watch(const std::string& path) {
    if (!watcher_) return nullptr;
    return watcher_->watch(join_path(root_, path),
                           [this, path](std::string_view name, FileWatcher::Change change) {
                             std::string changed = join_path(path, name);
                             if (change == FileWatcher::Change::Written && !events::is_log_file(changed))
                               return;
                             Lock lock(mutex_);
                             const bool is_first = changed_paths_.empty() && !overflowed_;
                             overflowed_ = overflowed_ || change == FileWatcher::Change::Overflow ||
                                           changed_paths_.size() == kMaxChangedPaths;
                             if (!overflowed_) changed_paths_.insert(std::move(changed));
                             lock.unlock();
                             if (is_first) on_change_();
                           });
  }

  std::string root_;
  PathRules rules_;
  std::shared_ptr<FileWatcher> watcher_;
  std::function<void()> on_change_;
  Time (*clock_)();

  /// The watcher's thread fills the two members that this mutex guards.
  Mutex mutex_;
  std::set<std::string> changed_paths_ GUARDED_BY(mutex_);
  bool overflowed_ GUARDED_BY(mutex_) = false;

  std::atomic<bool> has_met_moved_file_ = false;
  Time polled_at_;
  std::string growing_cursor_;
  std::string file_cursor_;
  std::string likely_cursor_;
  std::string folder_cursor_;
  ResolvedRules resolved_rules_;
  std::optional<Identity> identity_;
  Time identity_expires_at_;
  WantedFiles wanted_;
  /// The scanner comes last, so that its watches end first.
  LocalScanner scanner_;
};

}  // namespace

std::unique_ptr<SourceReader> make_local_reader(std::string folder, PathRules rules,
                                                std::shared_ptr<FileWatcher> watcher,
                                                std::function<void()> on_change, Time (*clock)()) {
  return std::make_unique<LocalReader>(std::move(folder), std::move(rules), std::move(watcher),
                                       std::move(on_change), clock);
}

}  // namespace tbhub::agent
