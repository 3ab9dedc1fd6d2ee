#pragma once

#include "master/core/scheduler/step.hpp"

/// How a board's allocations begin and end, and what follows an end.
namespace tbhub::master::scheduler {

/// How long a board waits before it tries again to move off a draining agent. No back-off is longer.
constexpr Duration kMoveRetry = 1min;

/// Makes the board live on a person's behalf, and forgives its past failures.
void start_board(Step& step, Board& board, std::string_view why);
/// Gives the board its next allocation, which joins the queue after the delay.
void queue_allocation(Step& step, Board& board, Duration delay, bool is_wake = false);
/// Tells the current allocation to stop, if it is active.
void stop_allocation(Step& step, Board& board, ExitReason reason, const std::string& message);
/// Stops the allocation that serves until its successor is ready, if there is one.
void end_handover(Step& step, Board& board);
/// Records that an allocation is gone. References to the board's allocations become invalid.
void end_allocation(Step& step, Board& board, Allocation& allocation);
/// Ends an allocation without its agent's report, and starts the board elsewhere if it is still wanted.
void abandon_allocation(Step& step, Board& board, Allocation& allocation, const std::string& why);
/// Decides whether to retry after the current allocation has exited by itself.
void handle_exit(Step& step, Board& board, const protocol::Exit& exit);

void end_board(Step& step, Board& board, ExitReason reason, const std::string& message);
/// Ends the board for this reason, and returns false, if the operator's rules no longer allow it.
bool end_unless_allowed(Step& step, Board& board, ExitReason reason);

}  // namespace tbhub::master::scheduler
