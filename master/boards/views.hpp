#pragma once

#include "master/http/call.hpp"

/// Boards as the API shows them.
namespace tbhub::master {

/// Returns null for a sleeping board, because `det` refuses to open one that has ended.
Json end_time(const Board& board, const Policy& policy);
Json source_statuses(const Board& board);
Json board_object(const Call& call, const BoardView& board);

}  // namespace tbhub::master
