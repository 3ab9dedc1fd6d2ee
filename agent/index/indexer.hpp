#pragma once

#include "agent/index/segment.hpp"
#include "common/base/files.hpp"

namespace tbhub::agent::data {

/// The argument that makes `tbhub` run as an indexer.
constexpr std::string_view kIndexerRole = "indexer";

/// The agent sends this struct byte for byte, with the event file attached.
struct IndexRequest {
  /// `begin` and `end` are both record boundaries.
  std::int64_t begin = 0;
  std::int64_t end = 0;
  /// The cache checks every record as it copies, so the indexer verifies checksums only if this is set.
  std::int64_t has_corrupt_records = 0;
};

/// Returns the segment. Throws if the range is not whole records.
std::string index_range(const Fd& file, const IndexRequest& request);

/// Drops privileges, and answers the agent's requests until the agent closes the channel.
[[noreturn]] void run_indexer();

}  // namespace tbhub::agent::data
