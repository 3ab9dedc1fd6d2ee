#pragma once

#include "master/core/model/board.hpp"

namespace tbhub::master {

/// Equal for boards of one owner and workspace with the same sources, in any order, and the same config.
std::string fingerprint_of(const Board& board);

}  // namespace tbhub::master
