#include "agent/job/uploads/event_parts.hpp"

#include <fmt/core.h>

#include "agent/sync/paths/rules.hpp"
#include "common/events/records.hpp"

namespace tbhub::agent {

bool EventParts::send_new_records(const Fd& file, const Send& send) {
  while (true) {
    const auto rest = static_cast<std::size_t>(std::max<std::int64_t>(status_of(file).st_size - start_, 0));
    std::string bytes = read_at(file, start_, std::min(rest, part_bytes_));
    events::Scan scan = events::scan_records(bytes);
    const bool is_full = !scan.damaged && scan.whole_bytes + scan.next_bytes > part_bytes_ &&
                         scan.whole_bytes + scan.next_bytes <= rest;
    if (is_full && scan.whole_bytes == 0) {
      // A record larger than a part makes a part by itself.
      bytes = read_at(file, start_, scan.next_bytes);
      scan = events::scan_records(bytes);
    }
    if (scan.whole_bytes > sent_bytes_) {
      send(number_ == 0 ? "" : fmt::format(".part{:06}", number_),
           std::string_view(bytes).substr(0, scan.whole_bytes));
      sent_bytes_ = scan.whole_bytes;
    }
    if (!is_full || sent_bytes_ == 0) return !scan.damaged || offset() > 0;
    start_ = offset();
    sent_bytes_ = 0;
    ++number_;
  }
}

}  // namespace tbhub::agent
