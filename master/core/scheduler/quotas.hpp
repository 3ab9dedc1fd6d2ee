#pragma once

#include "master/core/scheduler/state.hpp"

/// What tasks use of quotas, and whether one more fits.
namespace tbhub::master::scheduler {

struct QuotaUse {
  std::int64_t boards = 0;
  std::int64_t jobs = 0;
  std::int64_t gpus = 0;
  std::int64_t memory_of_boards = 0;
  std::int64_t memory_of_jobs = 0;

  /// These two add one of the holder's tasks if it counts, and return whether it does.
  bool add(const Board& board, QuotaHolder holder, const Organisation& organisation);
  bool add(const Job& job);
  [[nodiscard]] std::int64_t memory() const { return memory_of_boards + memory_of_jobs; }
};

/// What every user and workspace uses. Each of the two ranges holds pointers to tasks, live or not.
template <class Boards, class Jobs>
std::map<QuotaHolder, QuotaUse> quota_use_of(const Boards& boards, const Jobs& jobs,
                                             const Organisation& organisation) {
  std::map<QuotaHolder, QuotaUse> uses;
  for (const auto& board : boards) {
    for (const QuotaHolder holder : holders_of(*board)) uses[holder].add(*board, holder, organisation);
  }
  for (const auto& job : jobs) {
    for (const QuotaHolder holder : holders_of(*job)) uses[holder].add(*job);
  }
  return uses;
}

/// Throws unless the board, with this memory limit, fits beside the other live tasks. The message names other
/// boards only if the one who asks may see them.
void require_quotas(const State& state, const Board& board, std::int64_t memory, bool owner_asks);
/// Throws unless the job fits beside the live tasks.
void require_quotas(const State& state, const Job& job);

}  // namespace tbhub::master::scheduler
