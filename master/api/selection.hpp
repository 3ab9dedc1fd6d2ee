#pragma once

#include "master/api/call.hpp"

namespace tbhub::master::api {

/// Adds the experiments and trials that a launch names to the board's sources, and lets the board
/// inherit an image. Tells `notes` what the user should know about the choices made.
void add_experiments(const Call& call, const Setting& body, Board& board, Strings& notes);

}  // namespace tbhub::master::api
