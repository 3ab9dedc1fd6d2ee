#pragma once

#include "master/core/scheduler/step.hpp"

/// What agents report about boards.
namespace tbhub::master::scheduler {

void handle_report(Step& step, Board& board, Allocation& allocation, const protocol::Report& report);
/// Compares the boards that an agent should have with those that it holds as it connects.
void rejoin_boards(Step& step, const Agent& agent, const Strings& held);

}  // namespace tbhub::master::scheduler
