#include "agent/index/index_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <fstream>
#include <ranges>

#include "agent/index/segment.hpp"
#include "common/base/check.hpp"
#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "common/events/records.hpp"

namespace tbhub::agent::data {
namespace {

/// Merging segments up to this size delays a live point by a few milliseconds at most.
constexpr std::int64_t kMaxMergedBytes = 8 * kMiB;
constexpr std::int64_t kLeastWasteToCompact = 256 * kKiB;
/// A synced seal holds this word in place of the boot's ID.
constexpr std::string_view kSynced = "synced";

/// This struct is stored byte for byte before each segment.
struct SegmentHeader {
  std::uint64_t file_id = 0;
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::int64_t size = 0;
  std::uint64_t version = kIndexVersion;
  std::uint32_t segment_checksum = 0;
  std::uint32_t checksum = 0;

  [[nodiscard]] std::string_view bytes() const { return {reinterpret_cast<const char*>(this), sizeof *this}; }
  [[nodiscard]] std::uint32_t own_checksum() const {
    return events::masked_crc(bytes().substr(0, offsetof(SegmentHeader, checksum)));
  }
};
constexpr std::int64_t kSegmentHeaderBytes = sizeof(SegmentHeader);

bool is_intact(const Fd& index, const Extent& extent) {
  const std::string bytes = read_at(index, extent.offset - kSegmentHeaderBytes,
                                    static_cast<std::size_t>(kSegmentHeaderBytes + extent.size));
  SegmentHeader header;
  const std::size_t skipped = bytes.copy(reinterpret_cast<char*>(&header), sizeof header);
  return events::masked_crc(std::string_view(bytes).substr(skipped)) == header.segment_checksum;
}

/// Always creates a new file, because data servers may have mapped the old file of that name.
Fd create_index(const Path& path) {
  create_directories(path.parent_path());
  unlink(path.c_str());
  return open_file(path, O_RDWR | O_CREAT | O_EXCL);
}

}  // namespace

std::int64_t IndexFile::load(const std::map<std::uint64_t, std::int64_t>& lengths) {
  const Lock write_lock(write_mutex_);
  const Lock lock(mutex_);
  if (!exists(path_)) return 0;
  std::string mark;
  std::string boot;
  std::ifstream(seal_path()) >> mark >> boot;
  if (mark == file_version(path_) && boot == kSynced) sealed_ = Durability::Synced;
  if (mark == file_version(path_) && boot == boot_id()) sealed_ = Durability::Cached;
  open_at(open_file(path_, O_RDWR));

  const auto length = static_cast<std::int64_t>(file_size(path_));
  for (SegmentHeader header; pread(writing_.get(), &header, sizeof header, size_) == kSegmentHeaderBytes;) {
    const Extent extent{size_ + kSegmentHeaderBytes, header.size};
    if (header.checksum != header.own_checksum() || header.version != kIndexVersion ||
        extent.size > length - extent.offset)
      break;
    if (!sealed_ && !is_intact(writing_, extent)) break;
    if (const auto known = lengths.find(header.file_id);
        known != lengths.end() && header.end <= known->second) {
      record(header.file_id, header.begin, {header.end, extent});
      if (sealed_) unverified_.emplace_back(header.file_id, header.begin);
    }
    size_ = extent.offset + extent.size;
  }
  if (size_ < length) {
    sealed_.reset();
    truncate_file(writing_, size_);
  }
  return size_;
}

void IndexFile::seal(Durability durability) {
  const Lock write_lock(write_mutex_);
  if (!writing_ || sealed_ >= durability || !exists(path_)) return;
  if (durability == Durability::Synced && fdatasync(writing_.get()) != 0)
    throw_errno("cannot sync " + path_.string());
  replace_file(seal_path(),
               fmt::format("{} {}\n", file_version(path_),
                           durability == Durability::Synced ? std::string(kSynced) : boot_id()),
               Durability::Cached);
  sealed_ = durability;
}

std::optional<IndexFile::Verification> IndexFile::verify_next() {
  const Lock write_lock(write_mutex_);
  if (unverified_.empty()) return std::nullopt;
  const auto [file_id, begin] = unverified_.back();
  unverified_.pop_back();
  Lock lock(mutex_);
  const auto file = files_.find(file_id);
  if (file == files_.end() || !file->second.contains(begin)) return Verification{file_id, true};
  const Extent extent = file->second.at(begin).extent;
  lock.unlock();
  return Verification{file_id, is_intact(writing_, extent)};
}

void IndexFile::open_at(Fd writing) {
  reading_ = std::make_shared<const Fd>(open_file(writing.proc_path(), O_RDONLY));
  writing_ = std::move(writing);
}

bool IndexFile::add(std::uint64_t file_id, std::int64_t begin, std::int64_t end, std::string_view segment) {
  SegmentHeader header{.file_id = file_id,
                       .begin = begin,
                       .end = end,
                       .size = std::ssize(segment),
                       .segment_checksum = events::masked_crc(segment)};
  header.checksum = header.own_checksum();
  const std::int64_t bytes = kSegmentHeaderBytes + header.size;
  if (!reserve_(bytes)) return false;
  const Lock write_lock(write_mutex_);
  sealed_.reset();
  try {
    if (!writing_) {
      Fd created = create_index(path_);
      const Lock lock(mutex_);
      open_at(std::move(created));
    }
    write_at(writing_, size_, header.bytes());
    write_at(writing_, size_ + kSegmentHeaderBytes, segment);
  } catch (const std::system_error&) {
    reserve_(-bytes);
    if (writing_) truncate_file(writing_, size_);
    throw;
  }
  const Lock lock(mutex_);
  record(file_id, begin, {end, {size_ + kSegmentHeaderBytes, header.size}});
  size_ += bytes;
  return true;
}

void IndexFile::record(std::uint64_t file_id, std::int64_t begin, const Entry& entry) {
  Entries& entries = files_[file_id];
  auto first = entries.lower_bound(begin);
  if (first != entries.begin() && std::prev(first)->second.end > begin) --first;
  erase(entries, first, entries.lower_bound(entry.end));
  entries[begin] = entry;
  live_bytes_ += kSegmentHeaderBytes + entry.extent.size;
}

void IndexFile::erase(Entries& entries, Entries::iterator first, Entries::iterator last) {
  for (auto entry = first; entry != last; ++entry)
    live_bytes_ -= kSegmentHeaderBytes + entry->second.extent.size;
  entries.erase(first, last);
}

void IndexFile::forget(std::uint64_t file_id) {
  const Lock write_lock(write_mutex_);
  const Lock lock(mutex_);
  const auto file = files_.find(file_id);
  if (file == files_.end()) return;
  erase(file->second, file->second.begin(), file->second.end());
  files_.erase(file);
}

bool IndexFile::compact() {
  const Lock write_lock(write_mutex_);
  if (size_ - live_bytes_ <= std::max(live_bytes_, kLeastWasteToCompact)) return false;
  const Path temp_path = Path(path_) += ".draft";
  Lock lock(mutex_);
  std::map<std::uint64_t, Entries> moved = files_;
  lock.unlock();
  std::int64_t size = 0;
  Fd temp_file = create_index(temp_path);
  try {
    for (auto& [id, entries] : moved) {
      for (auto& [begin, entry] : entries) {
        Extent& extent = entry.extent;
        write_at(temp_file, size,
                 read_at(writing_, extent.offset - kSegmentHeaderBytes,
                         static_cast<std::size_t>(kSegmentHeaderBytes + extent.size)));
        extent.offset = size + kSegmentHeaderBytes;
        size = extent.offset + extent.size;
      }
    }
    std::filesystem::rename(temp_path, path_);
  } catch (const std::system_error&) {
    unlink(temp_path.c_str());
    throw;
  }
  sealed_.reset();
  lock.lock();
  open_at(std::move(temp_file));
  files_ = std::move(moved);
  reserve_(size - size_);
  size_ = size;
  return true;
}

Indexed IndexFile::find(std::uint64_t file_id) const {
  const Lock lock(mutex_);
  const auto file = files_.find(file_id);
  if (file == files_.end()) return {};
  Indexed indexed{reading_};
  for (const auto& [begin, entry] : file->second) {
    if (begin != indexed.bytes) break;
    indexed.segments.push_back(entry.extent);
    indexed.bytes = entry.end;
  }
  return indexed;
}

std::int64_t IndexFile::merged_begin(std::uint64_t file_id, std::int64_t begin, std::int64_t end) const {
  const Lock lock(mutex_);
  const auto file = files_.find(file_id);
  if (file == files_.end()) return begin;
  for (const auto& [earlier, entry] : std::views::reverse(file->second)) {
    // Each segment that stays is over twice as long as the next one.
    if (entry.end != begin || begin - earlier > 2 * (end - begin) || end - earlier > kMaxMergedBytes) break;
    begin = earlier;
  }
  return begin;
}

}  // namespace tbhub::agent::data
