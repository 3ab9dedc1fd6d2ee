#pragma once

#include <memory>
#include <stop_token>

#include "agent/index/indexer.hpp"

namespace tbhub::agent {
class Child;
}

namespace tbhub::agent::data {

/// The agent's end of one indexer, which it starts when it is needed. An indexer serves one source, so that a
/// file which subverts it sees no other's. All the agent's indexers share limits on how many work and how
/// many wait.
class IndexerHandle {
 public:
  IndexerHandle();
  IndexerHandle(const IndexerHandle&) = delete;
  ~IndexerHandle();

  /// Waits for its turn, and returns the segment. Throws if two indexers in a row fail at it.
  std::string ask(const Fd& file, const IndexRequest& request, const std::stop_token& stop);
  /// Whether it may wait for more work for long. If so, it counts as waiting until the next `ask`.
  bool may_stay_idle();

 private:
  std::unique_ptr<Child> child_;
  /// It holds on to the memory that its longest range took.
  std::int64_t longest_range_ = 0;
  bool is_waiting_ = false;
};

}  // namespace tbhub::agent::data
