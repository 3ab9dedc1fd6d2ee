#pragma once

#include "master/api/call.hpp"

/// The API's objects: Determined's fields, and ours beside them.
namespace tbhub::master::api {

constexpr int kDefaultWorkspaceId = 1;

Json user_object(const User& user);
Json board_object(const Call& call, const BoardView& board);
/// The board's config with the master's defaults filled in.
Json effective_config(const Board& board, const Policy& policy);
Json task_object(const Board& board, const std::vector<Allocation>& allocations, const Policy& policy);
Json agent_object(const Call& call, const Agent& agent);

}  // namespace tbhub::master::api
