#include "agent/job/uploads/event_parts.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <sstream>

#include "agent/sync/paths/rules.hpp"
#include "common/events/parts.hpp"
#include "common/events/records.hpp"

namespace tbhub::agent {

EventParts::EventParts(Path checkpoint, PartLimits limits)
    : checkpoint_(std::move(checkpoint)), limits_(limits) {
  if (exists(checkpoint_))
    std::istringstream(read_file(checkpoint_)) >> inode_ >> number_ >> start_ >> last_stale_number_;
}

bool EventParts::send_new_records(const Fd& file, const Send& send) {
  start_over_if_replaced(file);
  const bool has_records = send_parts(file, send);
  // The stale parts are emptied, because the credentials need not allow a deletion.
  const int first_unused = std::max(1, sent_bytes_ == 0 ? number_ : number_ + 1);
  for (; last_stale_number_ >= first_unused; --last_stale_number_)
    send(events::part_suffix(last_stale_number_), "");
  last_stale_number_ = 0;
  return has_records;
}

void EventParts::start_over_if_replaced(const Fd& file) {
  const struct stat status = status_of(file);
  if (status.st_ino == inode_ && status.st_size >= offset()) return;
  last_stale_number_ = std::max(last_stale_number_, number_);
  inode_ = status.st_ino;
  number_ = 0;
  start_ = 0;
  sent_bytes_ = uploaded_bytes_ = 0;
}

bool EventParts::send_parts(const Fd& file, const Send& send) {
  while (true) {
    const auto rest = static_cast<std::size_t>(std::max<std::int64_t>(status_of(file).st_size - start_, 0));
    std::string bytes = read_at(file, start_, std::min(rest, limits_.part_bytes));
    events::Scan scan = events::scan_records(bytes);
    const bool is_full = !scan.damaged && scan.whole_bytes + scan.next_bytes > limits_.part_bytes &&
                         scan.whole_bytes + scan.next_bytes <= rest;
    if (is_full && scan.whole_bytes == 0) {
      // A record larger than a part makes a part by itself.
      bytes = read_at(file, start_, scan.next_bytes);
      scan = events::scan_records(bytes);
    }
    if (scan.whole_bytes > sent_bytes_) {
      send(events::part_suffix(number_), std::string_view(bytes).substr(0, scan.whole_bytes));
      sent_bytes_ = scan.whole_bytes;
      uploaded_bytes_ += sent_bytes_;
    }
    // A full part ends at the same record whenever it is cut. A costly one may end only once that is saved.
    const bool is_costly = uploaded_bytes_ + sent_bytes_ > limits_.uploaded_bytes;
    if (sent_bytes_ == 0 || !(is_full || is_costly) || !(save_cut(file) || is_full))
      return !scan.damaged || offset() > 0;
    start_ = offset();
    sent_bytes_ = uploaded_bytes_ = 0;
    ++number_;
  }
}

bool EventParts::save_cut(const Fd& file) const try {
  // After a power cut, a file that ends before the cut would look like another file.
  if (fdatasync(file.get()) != 0) return false;
  make_private_directory(checkpoint_.parent_path());
  replace_file(checkpoint_, fmt::format("{} {} {} {}", inode_, number_ + 1, offset(), last_stale_number_),
               Durability::Synced);
  return true;
} catch (const std::system_error&) {
  return false;
}

}  // namespace tbhub::agent
