#pragma once

#include "master/core/scheduler/step.hpp"

/// What agents are told about boards.
namespace tbhub::master::scheduler {

/// Tells the allocation's agent to run it or to stop it, whichever is wanted now.
void send_order(Step& step, const Board& board, const Allocation& allocation);
/// Does so for the board's current allocation, if that is on a connected agent.
void repeat_order(Step& step, const Board& board);

}  // namespace tbhub::master::scheduler
