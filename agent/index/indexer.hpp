#pragma once

#include "agent/index/segment.hpp"
#include "common/base/files.hpp"

namespace tbhub::agent::data {

/// What `tbhub` is started with to be an indexer.
constexpr std::string_view kIndexerRole = "indexer";

/// The agent sends these very bytes, with the file attached.
struct IndexRequest {
  /// Both are ends of records.
  std::int64_t begin = 0;
  std::int64_t end = 0;
  /// The cache has checked every record as it copied it, and knows whether one failed.
  std::int64_t has_corrupt_records = 0;
};

/// Returns the segment. Throws if the range is not whole records.
std::string index_range(const Fd& file, const IndexRequest& request);

/// Answers the agent's requests in a sandbox, until the agent closes the channel.
[[noreturn]] void run_indexer();

}  // namespace tbhub::agent::data
