#pragma once

#include <functional>
#include <thread>
#include <vector>

#include "master/core/control/leader_state.hpp"

namespace tbhub::master {

struct RetentionRule {
  /// Zero keeps everything.
  Duration retention;
  /// Deletes some of what is older than `before`, and returns whether there may be more.
  std::function<bool(Time before)> prune;
};

/// Starts the thread that calls `drop_expired` and applies the rules, whenever this master leads.
std::jthread start_janitor(const LeaderState& leader_state, std::function<void()> drop_expired,
                           std::vector<RetentionRule> rules);

}  // namespace tbhub::master
