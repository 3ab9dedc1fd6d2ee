// From events to what a folder shows, which must not depend on how the files are cut into segments.

#include "agent/index/indexer.hpp"

#include <deque>

#include "common/base/text.hpp"
#include "common/events/records.hpp"
#include "tests/fuzz/queried.hpp"

namespace tbhub {

void fuzz(std::string_view input) {
  using namespace agent::data;
  // No fuzzer guesses a checksum, so the input is payloads. `|` ends one, and `#` a file.
  std::deque<std::string> segments;
  std::vector<EventFile> whole;
  std::vector<EventFile> cut;
  for (const std::string_view payloads : split(input, '#')) {
    std::string records;
    std::vector<std::int64_t> ends{0};
    for (const std::string_view payload : split(payloads, '|')) {
      events::append_record(records, payload);
      ends.push_back(std::ssize(records));
    }
    const Fd file = memory_file(records);
    const auto segment_of = [&](std::int64_t begin, std::int64_t end) {
      return read_segment(segments.emplace_back(index_range(file, {begin, end})));
    };
    cut.push_back({std::to_string(whole.size()), whole.size() == 2});
    whole.push_back(cut.back());
    whole.back().segments.push_back(segment_of(0, ends.back()));
    for (std::size_t i = 1; i < ends.size(); ++i)
      cut.back().segments.push_back(segment_of(ends[i - 1], ends[i]));
  }
  expect(query_all(std::move(whole)) == query_all(std::move(cut)));
}

}  // namespace tbhub
