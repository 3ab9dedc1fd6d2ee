#pragma once

#include <memory>
#include <stop_token>

#include "agent/index/indexer.hpp"

namespace tbhub::agent {
class Child;
}

namespace tbhub::agent::data {

/// The agent's end of one indexer, which it starts when it is needed. An indexer serves one source, so a file
/// that subverts it sees no other source. All of the agent's indexers share limits on how many work and how
/// many idle.
class IndexerHandle {
 public:
  IndexerHandle();
  IndexerHandle(const IndexerHandle&) = delete;
  ~IndexerHandle();

  /// Waits for a free slot, and returns the segment. Throws if two indexers in a row fail at the range.
  std::string ask(const Fd& file, const IndexRequest& request, const std::stop_token& stop);
  /// Returns whether the indexer may idle for long. From this call it counts as idle until the next `ask`.
  bool may_stay_idle();

 private:
  std::unique_ptr<Child> child_;
  /// An indexer keeps the memory that its longest range took.
  std::int64_t longest_range_ = 0;
  bool is_waiting_ = false;
};

}  // namespace tbhub::agent::data
