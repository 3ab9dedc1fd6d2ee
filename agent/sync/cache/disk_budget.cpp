#include "agent/sync/cache/disk_budget.hpp"

#include <algorithm>
#include <fstream>
#include <utility>
#include <vector>

#include "common/base/check.hpp"
#include "common/base/crypto.hpp"

namespace tbhub::agent {
namespace {

namespace fs = std::filesystem;

/// This file exists while a replica is not in use. Its time is that of the last use.
constexpr std::string_view kSizeFile = "size";
constexpr std::string_view kEvicted = ".evicted";
/// This is longer than the time between any replica's passes.
constexpr Duration kFullFor = 60s;

std::int64_t bytes_under(const Path& folder) {
  std::uintmax_t bytes = 0;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) bytes += entry.file_size();
  }
  return static_cast<std::int64_t>(bytes);
}

void delete_evicted(const Path& folder) {
  std::error_code ignored;
  fs::remove_all(folder, ignored);
}

}  // namespace

DiskBudget::DiskBudget(Path root, std::int64_t limit) : root_(std::move(root)), limit_(limit) {
  make_private_directory(root_);
  for (const Path& folder : std::vector<Path>(fs::directory_iterator(root_), {})) {
    if (folder.extension() == kEvicted || !is_directory(folder)) {
      fs::remove_all(folder);
      continue;
    }
    Entry& entry = entries_[folder.filename()];
    if (std::ifstream(folder / kSizeFile) >> entry.bytes) {
      entry.used_at = last_write_time(folder / kSizeFile);
    } else {
      entry = {bytes_under(folder), fs::file_time_type::clock::now()};
    }
    used_ += entry.bytes;
  }
  while (used_ > limit_ && evict_one()) continue;
}

Path DiskBudget::open(const std::string& key) {
  const Lock lock(mutex_);
  Entry& entry = entries_[key];
  CHECK(!entry.in_use);  // Only one replica at a time may write to a folder.
  entry.in_use = true;
  std::error_code ignored;
  fs::remove(root_ / key / kSizeFile, ignored);
  return root_ / key;
}

void DiskBudget::close(const std::string& key) {
  const Lock lock(mutex_);
  Entry& entry = entries_.at(key);
  CHECK(entry.in_use);
  entry.in_use = false;
  entry.used_at = fs::file_time_type::clock::now();
  if (entry.bytes > 0) {
    std::ofstream(root_ / key / kSizeFile) << entry.bytes;
    return;
  }
  std::error_code ignored;
  fs::remove_all(root_ / key, ignored);
  entries_.erase(key);
}

void DiskBudget::set_owner(const std::string& key, int owner_id) {
  const Lock lock(mutex_);
  entries_.at(key).owner_id = owner_id;
}

bool DiskBudget::is_past_share(int owner_id, std::int64_t bytes) const {
  const std::int64_t open_to_all = limit_ - (limit_ / 10);
  if (owner_id == 0 || bytes <= 0 || used_ + bytes <= open_to_all) return false;
  std::int64_t own = bytes;
  std::int64_t all = bytes;
  for (const auto& [key, entry] : entries_) {
    all += entry.in_use ? entry.bytes : 0;
    own += entry.in_use && entry.owner_id == owner_id ? entry.bytes : 0;
  }
  return all > open_to_all && own > limit_ / 2;
}

bool DiskBudget::reserve(const std::string& key, std::int64_t bytes) {
  Lock lock(mutex_);
  if (is_past_share(entries_.at(key).owner_id, bytes)) {
    full_until_ = now() + kFullFor;
    return false;
  }
  while (bytes > 0 && used_ + bytes > limit_) {
    const std::optional<Path> evicted = set_aside_oldest();
    if (!evicted) {
      full_until_ = now() + kFullFor;
      return false;
    }
    lock.unlock();
    delete_evicted(*evicted);
    lock.lock();
  }
  entries_.at(key).bytes += bytes;
  used_ += bytes;
  return true;
}

void DiskBudget::set_usage(const std::string& key, std::int64_t bytes) {
  const Lock lock(mutex_);
  used_ += bytes - std::exchange(entries_.at(key).bytes, bytes);
}

bool DiskBudget::evict_one() {
  Lock lock(mutex_);
  const std::optional<Path> evicted = set_aside_oldest();
  lock.unlock();
  if (evicted) delete_evicted(*evicted);
  return evicted.has_value();
}

std::optional<Path> DiskBudget::set_aside_oldest() {
  const auto oldest = std::ranges::min_element(
      entries_, {}, [](const auto& entry) { return std::pair(entry.second.in_use, entry.second.used_at); });
  if (oldest == entries_.end() || oldest->second.in_use) return std::nullopt;
  // The folder is renamed first, so that the source can be opened again while its old files are deleted.
  Path evicted = root_ / (random_uuid() + std::string(kEvicted));
  std::error_code error;
  fs::rename(root_ / oldest->first, evicted, error);
  if (error) fs::remove_all(root_ / oldest->first, error);
  used_ -= oldest->second.bytes;
  entries_.erase(oldest);
  return evicted;
}

}  // namespace tbhub::agent
