#pragma once

#include "master/scheduler/state.hpp"

/// Which agent suits which board.
namespace tbhub::master::scheduler {

bool sees(const Agent& agent, const Source& source);
/// Whether the agent could ever run the board: its pool, its pin, its paths and its size.
bool suits(const Agent& agent, const Board& board);
bool has_free_slot(const Agent& agent, const Policy& policy);
bool has_memory_for(const Agent& agent, const Board& board);
/// Why a queued board is not placed, for its owner.
std::string wait_reason(const State& state, const Board& board);

}  // namespace tbhub::master::scheduler
