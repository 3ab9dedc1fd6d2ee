#pragma once

#include "master/core/model/board.hpp"

namespace tbhub::master {

/// Returns a digest that is equal for boards of one owner and workspace with the same sources, in any order,
/// and the same config but for the description. Fingerprints are stored, so they must stay stable.
std::string fingerprint_of(const Board& board);
/// Release 0.1.0 stored fingerprints that cover the description. SQL cannot work out a digest, so such a
/// fingerprint is replaced when its board is loaded.
void migrate_fingerprint(Board& board);

}  // namespace tbhub::master
