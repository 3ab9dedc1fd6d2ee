// Decides which parts of a store to list, and when. A small source is listed whole at each poll. A large
// source is listed whole in the background and under a budget, and meanwhile its likely folders are listed
// one by one.
#include "agent/sync/sources/store_reader.hpp"

#include <future>
#include <thread>

#include "agent/sync/sources/path_map.hpp"
#include "agent/sync/stores/bucket.hpp"
#include "agent/sync/stores/rclone_translation.hpp"
#include "common/base/check.hpp"
#include "common/base/paths.hpp"
#include "common/base/thread.hpp"

namespace tbhub::agent {
namespace {

/// Each page of a listing adds this much to the wait for the next listing.
constexpr Duration kDelayPerPage = 400ms;
constexpr Duration kQuietDelayPerPage = 2s;
constexpr std::size_t kFoldersPerPoll = 8;
constexpr Duration kLikelyFor = 10min;
/// A search that takes longer than this continues in the background.
constexpr Duration kSearchWait = 1s;
/// An object counts as racy for this long, because stores keep times in seconds and their clocks differ from
/// ours.
constexpr Duration kRacyFor = 3s;
/// rclone uploads a larger object in parts, and its hash then costs a request.
constexpr std::int64_t kLargestCheapHash = 200 * kMiB;

Strings patterns_for(const WantedFiles& wanted) {
  // The first pattern must match in any folder, or rclone would list folder by folder.
  Strings patterns{"*tfevents*", "projector_config.pbtxt", "plugins/profile/**", "*.pt.trace.json",
                   "*.pt.trace.json.gz"};
  std::set<std::string> names;
  for (const std::string& asset : wanted.assets) {
    std::string escaped;
    for (const char c : name_of(asset)) {
      if (contains(std::string_view("*?[]{}\\"), c)) escaped += '\\';
      escaped += c;
    }
    names.insert(escaped);
  }
  patterns.insert(patterns.end(), names.begin(), names.end());
  return patterns;
}

class StoreReader final : public SourceReader {
 public:
  StoreReader(std::string uri, protocol::Store store, std::shared_ptr<SharedRclone> rclone)
      : uri_(uri),
        hashes_are_cheap_(store.encryption != "aws:kms"),
        bucket_(std::move(rclone), std::move(store), std::move(uri)) {}

  const Listing& scan(ScanMode mode, const WantedFiles& wanted, const std::stop_token& stop) override {
    const bool new_assets = !std::ranges::includes(wanted_.assets, wanted.assets);
    wanted_ = wanted;
    if (mode == ScanMode::Full || new_assets) needs_search_ = listing_.searching = true;
    const bool polls = is_poll(mode);
    const bool quiet = mode == ScanMode::QuietPoll;
    // The newest run and the folders above it stay likely, however old they are.
    std::erase_if(likely_, [this](const auto& entry) {
      return now() - entry.second.since > kLikelyFor && !entry.first.empty() &&
             !is_within(newest_folder_, entry.first);
    });
    try {
      const bool starts = !search_.valid() && (needs_search_ || (polls && search_is_due(quiet)));
      if (starts) start_search();
      const Duration wait = starts || listing_.searching ? kSearchWait : 0s;
      if (search_.valid() && search_.wait_for(wait) == std::future_status::ready) {
        finish_search();
      } else if (polls && has_searched_) {
        list_likely_folders(quiet ? 1 : kFoldersPerPoll, stop);
      }
    } catch (const std::exception& error) {
      listing_.problems[""] = error.what();
    }
    listing_.searching = listing_.searching && (needs_search_ || search_.valid());
    listing_.next_scan = listing_.searching ? now() : search_.valid() ? now() + kSearchWait : Time::max();
    return listing_;
  }

  bool read(const std::string& path, std::int64_t offset, std::int64_t length, const Take& take,
            const std::stop_token& stop) override {
    return bucket_.read(key_of(path), offset, length, take, stop);
  }

  std::optional<std::string> look_up_hash(const std::string& path, std::int64_t size,
                                          const std::stop_token& stop) override {
    const std::optional<ListedObject> object = bucket_.look_up(key_of(path), stop);
    return object && object->size == size ? std::optional(object->hash) : std::nullopt;
  }

  [[nodiscard]] std::size_t parallel_reads() const override { return 32; }
  [[nodiscard]] std::int64_t requests() const override { return bucket_.requests(); }

 private:
  struct LikelyFolder {
    Time since;
    Time skip_until;
    /// The subfolders are unknown until the first listing. A new folder begins with none, so that all count
    /// as new.
    std::optional<std::set<std::string>> folders;
  };

  [[nodiscard]] std::string key_of(const std::string& path) const {
    const auto irregular = irregular_keys_.find(path);
    return irregular == irregular_keys_.end() ? path : irregular->second;
  }

  [[nodiscard]] bool search_is_due(bool quiet) const {
    const bool is_cheaper = std::cmp_less_equal(pages_, std::min(likely_.size(), kFoldersPerPoll));
    return (is_cheaper && !quiet) ||
           now() >= searched_at_ + pages_ * (quiet ? kQuietDelayPerPage : kDelayPerPage);
  }

  void start_search() {
    CHECK(!search_.valid());
    // The future carries the listing's exception to `finish_search`.
    const auto list = std::make_shared<std::packaged_task<ListReply(const std::stop_token&)>>(
        [this, request = ListRequest{"", true, hashes_are_cheap_, patterns_for(wanted_)}](
            const std::stop_token& stop) { return bucket_.list(request, stop); });
    std::future<ListReply> search = list->get_future();
    searcher_ = start_thread("a store's listing", [list](const std::stop_token& stop) { (*list)(stop); });
    search_ = std::move(search);
    needs_search_ = false;
    listed_meanwhile_.clear();
    searched_at_ = now();
  }

  void finish_search() {
    search_failed_ = true;
    // The future is ready, so the join costs nothing. It gives ThreadSanitizer an order between the two
    // threads that it can see, which the future's own synchronisation is not.
    searcher_.join();
    const ListReply reply = search_.get();
    if (reply.objects.size() > kMaxSourceFiles)
      throw Error(Code::ResourceExhausted, "{}", too_many_files_message(uri_));
    search_failed_ = false;
    has_searched_ = true;
    pages_ = reply.pages;
    listing_.problems.clear();
    listing_.has_other_files = reply.keys > 0;
    // A folder that was listed while the search ran keeps that newer listing.
    const auto is_newer = [this](std::string_view path) {
      return listed_meanwhile_.contains(std::string(folder_of(path)));
    };
    std::map<std::string, FileVersion> before = std::exchange(listing_.files, {});
    for (const ListedObject& object : reply.objects) {
      if (!is_newer(object.key)) add(object);
    }
    for (auto& [path, version] : before) {
      if (is_newer(path)) listing_.files[path] = std::move(version);
    }
    std::erase_if(irregular_keys_,
                  [this](const auto& entry) { return !listing_.files.contains(entry.first); });
  }

  void list_likely_folders(std::size_t count, const std::stop_token& stop) {
    for (const std::string& folder : next_keys(likely_, cursor_, count)) {
      LikelyFolder& likely = likely_.at(folder);
      if (now() < likely.skip_until) continue;
      const ListReply reply = bucket_.list({folder, false, hashes_are_cheap_, patterns_for(wanted_)}, stop);
      likely.skip_until = now() + (reply.pages - 1) * kQuietDelayPerPage;
      listed_meanwhile_.insert(folder);
      for (const std::string& path : keys_in(listing_.files, folder)) listing_.files.erase(path);
      std::set<std::string> folders;
      for (const ListedObject& object : reply.objects) {
        if (!object.is_folder) {
          add(object);
        } else if (folders.insert(object.key); likely.folders && !likely.folders->contains(object.key) &&
                                               path_of_key(object.key) == object.key) {
          likely_.try_emplace(object.key, LikelyFolder{.since = now(), .folders = std::set<std::string>()});
        }
      }
      likely.folders = std::move(folders);
    }
    if (!search_failed_) listing_.problems.erase("");
  }

  void add(const ListedObject& object) {
    const std::string path = path_of_key(object.key);
    if (path.empty()) {
      listing_.problems[object.key] =
          fmt::format("{} is left out, as no file can have that name", quote(join_path(uri_, object.key)));
    }
    if (object.is_folder || object.size < 0 || !wanted_.lists(path)) return;
    if (object.hash.empty() || object.size > kLargestCheapHash) hashes_are_cheap_ = false;
    const auto age = system_time() - object.modified_at;
    listing_.files[path] = {object.size, std::to_string(to_micros(object.modified_at)), object.hash,
                            object.hash.empty() && abs(age) < kRacyFor};
    if (path != object.key) {
      irregular_keys_[path] = object.key;
    } else if (wanted_.holds(path) && (age < kLikelyFor || object.modified_at > newest_at_)) {
      mark_likely(folder_of(path), now() - age);
      if (object.modified_at > newest_at_) newest_folder_ = folder_of(path);
      newest_at_ = std::max(newest_at_, object.modified_at);
    }
  }

  void mark_likely(std::string_view folder, Time since) {
    for (;; folder = folder_of(folder)) {
      Time& known = likely_[std::string(folder)].since;
      known = std::max(known, since);
      if (folder.empty()) return;
    }
  }

  std::string uri_;
  /// Under KMS an ETag is no hash, so rclone would spend a request on each object from the start.
  bool hashes_are_cheap_;
  Bucket bucket_;
  WantedFiles wanted_;
  Listing listing_;
  /// The keys that differ from their paths, as by doubled slashes. They are keyed by path.
  std::map<std::string, std::string> irregular_keys_;

  std::map<std::string, LikelyFolder> likely_{{"", {}}};
  std::string cursor_;
  std::string newest_folder_;
  Time newest_at_;

  bool has_searched_ = false;
  bool needs_search_ = false;
  bool search_failed_ = false;
  Time searched_at_;
  std::int64_t pages_ = 1;
  std::set<std::string> listed_meanwhile_;
  std::future<ListReply> search_;
  std::jthread searcher_;
};

}  // namespace

std::unique_ptr<SourceReader> make_store_reader(std::string uri, protocol::Store store,
                                                std::shared_ptr<SharedRclone> rclone) {
  return std::make_unique<StoreReader>(std::move(uri), std::move(store), std::move(rclone));
}

}  // namespace tbhub::agent
