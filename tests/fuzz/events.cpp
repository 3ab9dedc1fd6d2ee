// Event files, and the events in them.

#include "common/events/records.hpp"
#include "common/events/summaries.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace tbhub {

void fuzz(std::string_view input) {
  const events::Scan scan = events::scan_records(input);
  expect(scan.whole_bytes <= events::scan_records(input, events::Check::Lengths).whole_bytes);
  expect(events::scan_records(input.substr(0, scan.whole_bytes)).whole_bytes == scan.whole_bytes);

  // No fuzzer guesses a checksum, so the input is also tried as a payload.
  std::string records(input.substr(0, scan.whole_bytes));
  events::append_record(records, input);
  expect(events::scan_records(records).whole_bytes == records.size());
  std::ignore = events::latest_step(records);
}

}  // namespace tbhub
