#pragma once

#include "master/boards/routes.hpp"

/// Makes and removes boards for a caller.
namespace tbhub::master {

/// Returns a board with an ID and an unused name.
Board new_board(const Call& call, const User& owner);
/// Gives the config an experiment's image, unless it has one. Adds to `notes` if that image is not allowed.
void inherit_image(const Permissions& permissions, const std::string& image, BoardConfig& config,
                   Strings& notes);

/// Starts the experiment's single board, which belongs to the experiment's owner, unless it is running.
Receipt open_board_of(const BoardServices& services, const Call& call, const Experiment& experiment);
/// Starts a new board of the caller's on one folder or prefix, with the default config.
Receipt open_board_on(const BoardServices& services, const Call& call, const Source& source,
                      int workspace_id);
/// Adds a board that has one source, and starts at its first request. Throws if its owner has another board
/// of its name.
void launch_asleep(const BoardServices& services, const Call& call, Board board);
void remove_board(const BoardServices& services, const Call& call, const Board& board);

}  // namespace tbhub::master
