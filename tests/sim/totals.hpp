#pragma once

#include <array>

#include "agent/allocation/lifecycle/actions.hpp"
#include "master/core/scheduler/events.hpp"

namespace tbhub::sim {

/// A run of this many histories must have used every event and every action.
constexpr std::int64_t kHistoriesForCoverage = 1000;

/// What has happened in all histories. A promise that nothing has put to the test is kept too easily.
struct Totals {
  [[nodiscard]] std::string summary() const;
  /// Throws if a count is zero.
  void require_coverage() const;

  /// The scheduler's events that were accepted, by their index in the variant.
  std::array<std::int64_t, std::variant_size_v<master::event::Event>> events{};
  /// The agents that died right after an action, by its index.
  std::array<std::int64_t, std::variant_size_v<agent::Action>> crashes_after{};
  std::int64_t commands = 0;
  std::int64_t succeeded_gangs = 0;
  std::int64_t culls = 0;
  std::int64_t reopened = 0;
  std::int64_t quota_refusals = 0;
};

}  // namespace tbhub::sim
