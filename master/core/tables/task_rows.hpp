#pragma once

// Converts the scheduler's entities to and from rows.

#include "common/base/json.hpp"
#include "master/core/model/agent.hpp"
#include "master/core/model/job.hpp"

namespace tbhub::master {

Json row_of(const Board& board);
Json row_of(const Job& job);
Json row_of(const Allocation& allocation);
Json row_of(const TaskLog& log);
Json row_of(const Agent& agent);

Allocation allocation_of(const Json& row);
/// A task's row must also have `owner_name` and `allocations`, which come from joins.
Board board_of(const Json& row);
Job job_of(const Json& row);
Agent agent_of(const Json& row);

}  // namespace tbhub::master
