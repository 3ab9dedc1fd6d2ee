#include "agent/mirror/edited_copy.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "common/events/records.hpp"
#include "common/events/summaries.hpp"

namespace tbhub::agent {

EditedCopy::~EditedCopy() { unlink(file_.c_str()); }

void EditedCopy::update(const Path& source, const CachedFile& cached,
                        const protocol::StoredFrom& stored_from) {
  if (source_id_ != cached.id || shows_any_of(stored_from)) {
    create_readable(file_);
    id_ = new_file_id();
    source_id_ = cached.id;
    bytes_ = 0;
    shown_through_.clear();
  }
  if (bytes_ >= cached.bytes) return;
  const Fd from = open_file(source, O_RDONLY);
  const Fd to = open_file(file_, O_WRONLY);
  for (std::int64_t needed = 1; bytes_ + needed <= cached.bytes;) {
    const auto length = static_cast<std::size_t>(std::min(std::max(needed, kMiB), cached.bytes - bytes_));
    std::string records = read_at(from, bytes_, length);
    const events::Scan scan = events::scan_records(records, events::Check::Lengths);
    // The cache has just replaced the file, and will say so.
    if (scan.damaged || records.size() < length) return;
    records.resize(scan.whole_bytes);
    hide_in(records, stored_from);
    write_at(to, bytes_, records);
    bytes_ += std::ssize(records);
    needed = static_cast<std::int64_t>(scan.next_bytes);
  }
}

bool EditedCopy::shows_any_of(const protocol::StoredFrom& stored_from) const {
  return std::ranges::any_of(shown_through_, [&stored_from](const auto& shown) {
    const auto stored = stored_from.find(shown.first);
    return stored != stored_from.end() && stored->second <= shown.second;
  });
}

void EditedCopy::hide_in(std::string& records, const protocol::StoredFrom& stored_from) {
  if (records.find(protocol::kMetricPrefix) == std::string::npos) return;
  events::hide_points(records, [&](std::string_view tag, std::int64_t step) {
    if (!tag.starts_with(protocol::kMetricPrefix)) return false;
    if (const auto stored = stored_from.find(tag); stored != stored_from.end() && step >= stored->second)
      return true;
    std::int64_t& last = shown_through_.emplace(tag, step).first->second;
    last = std::max(last, step);
    return false;
  });
}

}  // namespace tbhub::agent
