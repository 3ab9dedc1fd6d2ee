#include "agent/sync/sources/local_scanner.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <array>

#include "agent/sync/sources/path_map.hpp"
#include "common/base/error.hpp"
#include "common/base/paths.hpp"

namespace tbhub::agent {
namespace {

using protocol::PathState;

constexpr std::ptrdiff_t kMaxDepth = 64;
constexpr std::size_t kMaxFolders = 1000000;
/// In a tree with more folders than this, only the likely ones are watched.
constexpr std::size_t kAllWatchedFolders = 2000;
constexpr int kDelayPerReadTime = 50;
constexpr Duration kMaxFolderDelay = 30s;
constexpr Duration kRecently = 10min;

Duration age_of(const timespec& time) {
  return std::chrono::duration_cast<Duration>(std::chrono::system_clock::now().time_since_epoch() -
                                              std::chrono::seconds(time.tv_sec) -
                                              std::chrono::nanoseconds(time.tv_nsec));
}

FileVersion version_of(const struct stat& status, bool by_inode = true) {
  // File times move in ticks of the kernel, or on some filesystems in seconds.
  const Duration tick = status.st_ctim.tv_nsec == 0 ? 2000ms : 20ms;
  const timespec& time = by_inode ? status.st_ctim : status.st_mtim;
  return {.size = status.st_size,
          .stamp = fmt::format("{:x}:{:x}.{:x}", by_inode ? status.st_ino : 0, time.tv_sec, time.tv_nsec),
          .is_racy = abs(age_of(time)) < tick,
          .inode = by_inode ? status.st_ino : 0};
}

/// Returns false for a filesystem that may make up its folders' times and inode numbers, as a mounted bucket
/// does.
bool keeps_stamps(const Fd& folder) {
  constexpr std::int64_t kZfs = 0x2fc12fc1;
  constexpr std::int64_t kLustre = 0x0bd00bd0;
  constexpr std::int64_t kGpfs = 0x47504653;
  constexpr std::array<std::int64_t, 11> kKinds{EXT4_SUPER_MAGIC,
                                                XFS_SUPER_MAGIC,
                                                BTRFS_SUPER_MAGIC,
                                                F2FS_SUPER_MAGIC,
                                                TMPFS_MAGIC,
                                                OVERLAYFS_SUPER_MAGIC,
                                                NFS_SUPER_MAGIC,
                                                CEPH_SUPER_MAGIC,
                                                kZfs,
                                                kLustre,
                                                kGpfs};
  struct statfs info{};
  return fstatfs(folder.get(), &info) == 0 && contains(kKinds, info.f_type);
}

/// Unlikely folders are searched last, but they are searched, because some people do keep logs in them.
bool is_unlikely(std::string_view path) {
  constexpr std::array<std::string_view, 9> kBeginnings{
      ".", "__pycache__", "cache", "checkpoint", "ckpt", "data", "images", "node_modules", "venv"};
  return std::ranges::any_of(split(path, '/'), [&](std::string_view name) {
    return std::ranges::any_of(kBeginnings,
                               [name](std::string_view start) { return name.starts_with(start); });
  });
}

/// Returns false if an error cut the listing short.
template <class Visit>
bool for_each_entry(const Fd& folder, const Visit& visit) {
  alignas(dirent64) std::array<char, 32 * kKiB> buffer;
  ssize_t count = 0;
  while ((count = getdents64(folder.get(), buffer.data(), buffer.size())) > 0) {
    for (ssize_t offset = 0; offset < count;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + offset);
      offset += entry->d_reclen;
      const std::string_view name = static_cast<const char*>(entry->d_name);
      if (name != "." && name != "..") visit(name, entry->d_type, entry->d_ino);
    }
  }
  return count == 0;
}

bool is_folder(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

}  // namespace

std::string LocalScanner::full_path(const std::string& path) const { return join_path(root_, path); }

std::string LocalScanner::real_path_if_symlinked(const std::string& path) const {
  const std::string name = full_path(path);
  const Fd file(open(name.c_str(), O_PATH | O_CLOEXEC));
  std::string real_path = file ? real_path_of(file) : name;
  return real_path == name ? "" : real_path;
}

void LocalScanner::relocate_files() {
  for (auto& [path, version] : listing.files) version.real_path = real_path_if_symlinked(path);
}

void LocalScanner::check_file(const std::string& path) {
  const std::string name = full_path(path);
  struct stat status{};
  bool found = lstat(name.c_str(), &status) == 0;
  if (found && S_ISLNK(status.st_mode)) {
    const Fd target(open(name.c_str(), O_PATH | O_CLOEXEC));
    found = static_cast<bool>(target);
    if (found && !rules_.allows(real_path_of(target))) {
      forget_file(path);
      listing.problems[path] = forbidden_message(name);
      return;
    }
    if (found) {
      symlink_watches_[path] = watch_(path);
      status = status_of(target);
    }
  }
  if (const int error = errno; !found && !is_gone(error) && error != ELOOP) {
    listing.problems[path] = unreadable_message(name, error);
    return;
  }
  if (!found || !S_ISREG(status.st_mode) || !wanted_.lists(path)) return forget_file(path);
  if (listing.files.size() >= kMaxSourceFiles && !listing.files.contains(path)) {
    listing.problems[""] = too_many_files_message(root_);
    return;
  }
  listing.problems.erase(path);
  const auto [known, is_new] = listing.files.try_emplace(path);
  const auto folder = folders.find(std::string(folder_of(path)));
  FileVersion version = version_of(status, folder != folders.end() && folder->second.inode != 0);
  if (is_new ? age_of(status.st_mtim) < kRecently : known->second.stamp != version.stamp)
    growing[path] = clock_();
  version.real_path =
      known->second.stamp == version.stamp ? known->second.real_path : real_path_if_symlinked(path);
  known->second = std::move(version);
  if (is_new) mark_likely(std::string(folder_of(path)));
}

void LocalScanner::check_folder(const std::string& path) {
  const auto known = folders.find(path);
  if (known == folders.end() || !wanted_.may_hold(path)) return;
  const Folder& folder = known->second;
  struct stat status{};
  const bool unchanged = !folder.stamp.empty() && stat(full_path(path).c_str(), &status) == 0 &&
                         version_of(status).stamp == folder.stamp;
  if (unchanged || (clock_() < folder.skip_until && !listing.searching)) return;
  if (!folder.stamp.empty()) mark_likely(path);
  read_folder(path);
}

void LocalScanner::check(const std::string& path) {
  const auto parent = folders.find(std::string(folder_of(path)));
  if (parent == folders.end()) return;
  if (folders.contains(path)) {
    read_folder(path);
  } else if (is_folder(full_path(path))) {
    if (!rules_.hides(full_path(path))) add_folder(path);
  } else if (!wanted_.lists(path)) {
    parent->second.has_other_files = true;
  }
  if (wanted_.lists(path)) check_file(path);
}

void LocalScanner::enqueue(const std::string& folder) {
  (is_unlikely(folder) ? unlikely_queue_ : queue_).push_back(folder);
}

bool LocalScanner::check_next_queued() {
  std::deque<std::string>& queue = queue_.empty() ? unlikely_queue_ : queue_;
  if (queue.empty()) return false;
  const std::string path = std::move(queue.front());
  queue.pop_front();
  for (const std::string& file : keys_in(listing.files, path)) check_file(file);
  check_folder(path);
  return true;
}

void LocalScanner::read_folder(const std::string& path) {
  const Time began = clock_();
  Fd opened;
  const protocol::PathStatus status = open_folder(full_path(path), rules_, opened);
  if (path.empty()) listing.exists = status.state != PathState::Missing;
  if (status.state == PathState::Missing || (status.state == PathState::File && !path.empty()))
    return forget(path);
  Folder& folder = folders.at(path);
  folder.stamp.clear();
  if (status.state != PathState::Folder) {
    listing.problems[path] = status.message;
    return;
  }
  listing.problems.erase(path);
  // The watch begins before the folder is read, so that no change falls between the two.
  if (likely.contains(path) || folders.size() <= kAllWatchedFolders) folder.watch = watch_(path);

  const struct stat info = status_of(opened);
  const ino_t inode = keeps_stamps(opened) ? info.st_ino : 0;
  if (std::exchange(folder.inode, inode) != inode) {
    for (const std::string& child : keys_in(folders, path)) enqueue(child);
  }
  if (const FileVersion version = version_of(info); inode != 0 && !version.is_racy)
    folder.stamp = version.stamp;
  const std::string real_path = real_path_of(opened);
  folder.real_path_hash = std::hash<std::string>()(real_path);
  if (!repeats_an_ancestor(path)) take_entries(path, real_path, opened);
  if (const Duration took = clock_() - began; took > 2ms)
    folder.skip_until = clock_() + std::min(took * kDelayPerReadTime, kMaxFolderDelay);
}

void LocalScanner::take_entries(const std::string& path, const std::string& real_path, const Fd& opened) {
  Folder& folder = folders.at(path);
  folder.has_other_files = false;
  std::set<std::string> missing;
  for (Strings keys :
       {keys_in(folders, path), keys_in(listing.files, path), keys_in(listing.problems, path)}) {
    std::ranges::move(keys, std::inserter(missing, missing.end()));
  }
  const bool whole = for_each_entry(opened, [&](std::string_view name, unsigned char type, ino_t inode) {
    const std::string child = join_path(path, name);
    const bool may_be_symlink = type == DT_LNK || type == DT_UNKNOWN;
    // A symlink's target can change while the folder does not.
    if (type == DT_LNK) folder.stamp.clear();
    if (type == DT_DIR || (may_be_symlink && is_folder(full_path(child)))) {
      if (rules_.hides(join_path(real_path, name))) return;
      missing.erase(child);
      const auto known = folders.find(child);
      if (known == folders.end()) return add_folder(child);
      if (type == DT_DIR && known->second.inode != 0 && known->second.inode != inode) enqueue(child);
    } else if (wanted_.lists(child)) {
      missing.erase(child);
      if (folders.contains(child)) forget(child);
      check_file(child);
    } else {
      folder.has_other_files = true;
    }
  });
  if (whole) {
    for (const std::string& gone : missing) forget(gone);
  } else {
    listing.problems[path] = unreadable_message(full_path(path), errno);
    folder.stamp.clear();
  }
}

bool LocalScanner::repeats_an_ancestor(const std::string& path) const {
  for (std::string_view above = path; !above.empty();) {
    above = folder_of(above);
    if (folders.at(std::string(above)).real_path_hash == folders.at(path).real_path_hash) return true;
  }
  return false;
}

void LocalScanner::add_folder(const std::string& path) {
  forget_file(path);
  if (std::ranges::count(path, '/') >= kMaxDepth) {
    listing.problems[path] =
        fmt::format("{} is more than {} folders deep", quote(full_path(path)), kMaxDepth);
  } else if (folders.size() >= kMaxFolders) {
    listing.problems[""] =
        fmt::format("{} holds over {} folders; name one nearer to the runs", quote(root_), kMaxFolders);
  } else {
    folders[path];
    if (!listing.searching) likely.insert(path);
    enqueue(path);
  }
}

void LocalScanner::mark_likely(const std::string& folder) {
  for (std::string path = folder; folders.contains(path) && likely.insert(path).second;
       path = std::string(folder_of(path))) {
    std::shared_ptr<void>& watch = folders.at(path).watch;
    if (!watch) watch = watch_(path);
  }
}

void LocalScanner::forget_file(const std::string& path) {
  listing.files.erase(path);
  growing.erase(path);
  symlink_watches_.erase(path);
  if (!folders.contains(path)) listing.problems.erase(path);
}

void LocalScanner::forget(const std::string& path) {
  erase_tree(listing.files, path);
  erase_tree(listing.problems, path);
  erase_tree(folders, path);
  erase_tree(likely, path);
  erase_tree(growing, path);
  erase_tree(symlink_watches_, path);
  folders[""];
  likely.insert("");
}

}  // namespace tbhub::agent
