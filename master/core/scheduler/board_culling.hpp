#pragma once

#include "master/core/scheduler/step.hpp"

/// Ending the boards that are idle, or have run for too long.
namespace tbhub::master::scheduler {

/// Sets the reminders of a board that has begun to serve.
void schedule_culling(Step& step, Board& board);
/// Asks the board's gateway to close if the board seems idle, and sets a reminder to look again.
void check_idle(Step& step, Board& board);
/// Takes back a `CloseIfIdle` whose answer may have been lost with the agent's last link. A gateway cannot do
/// so by itself, because a leader may have had the answer and be about to store the cull.
void reopen_gateway(Step& step, Board& board);
/// Ends the board if it has run for its `max_runtime`, and otherwise sets a reminder.
void check_expiry(Step& step, Board& board);

}  // namespace tbhub::master::scheduler
