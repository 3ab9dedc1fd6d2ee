#pragma once

#include "agent/allocation/lifecycle/events.hpp"
#include "agent/allocation/lifecycle/record.hpp"
#include "common/base/time.hpp"

/// What each way of ending means, and how its owner is told.
namespace tbhub::agent {

/// What an exit's message takes from the container's log.
enum class Explanation : std::uint8_t {
  None,
  LastLines,
  /// The launcher's own account replaces the message, if there is one. The last lines follow.
  LauncherError,
};

struct Outcome {
  protocol::Exit exit;
  Explanation explanation = Explanation::None;
};

/// `was_up` says whether a board had served, or a rank had begun to run.
Outcome outcome_of_failure(Kind kind, const event::Failed& failure, bool was_up);
Outcome outcome_of_end(Kind kind, const event::Ended& ended, bool was_ready);
Outcome outcome_of_slow_start(Duration limit);

/// Returns the final exit, with what the diagnosis adds to it.
protocol::Exit explained(Kind kind, Outcome outcome, event::Diagnosis diagnosis);

}  // namespace tbhub::agent
