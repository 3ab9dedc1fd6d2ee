#pragma once

#include "master/core/scheduler/step.hpp"

/// The two things by which a user finds a board again: its name, and the fingerprint of what it shows.
namespace tbhub::master::scheduler {

/// Returns the owner's board that a launch of `wanted` should reuse, or null.
Board* find_same_board(const Step& step, const Board& wanted);
void forget_fingerprint(Step& step, const Board& board);
/// Gives the board these sources, and the fingerprint that goes with them.
void replace_sources(Step& step, Board& board, std::vector<Source> sources);

/// Throws if another board of this board's owner has the name.
void require_unused_name(const Step& step, const Board& board, const std::string& name);
void set_name(Step& step, Board& board, const std::string& name, const std::string& by);
void set_description(Step& step, Board& board, const std::string& description);

}  // namespace tbhub::master::scheduler
