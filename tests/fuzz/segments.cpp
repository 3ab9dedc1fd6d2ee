// The index as the data server reads it, which an indexer may have filled with anything.

#include "common/base/error.hpp"
#include "tests/fuzz/queried.hpp"

namespace tbhub {

void fuzz(std::string_view input) {
  using namespace agent::data;
  Segment segment;
  try {
    segment = read_segment(input);
  } catch (const Error&) {
    return;
  }
  query_all({{"1", false, {segment}}, {"2", false, {segment, segment}}, {"3", true, {segment}}});
}

}  // namespace tbhub
