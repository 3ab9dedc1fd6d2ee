#pragma once

#include "master/core/model/board.hpp"

namespace tbhub::master {

/// Returns a digest that is equal for boards of one owner and workspace with the same sources, in any order,
/// and the same config. Fingerprints are stored, so they must stay stable.
std::string fingerprint_of(const Board& board);

}  // namespace tbhub::master
