#pragma once

#include "master/api/call.hpp"
#include "master/core/model/experiment.hpp"

/// The API's objects: Determined's fields, and ours beside them.
namespace tbhub::master::api {

Json time_or_null(const std::optional<Time>& time);
/// With what only the user and admins may see, if `reader` is one of those.
Json user_object(const User& user, const User& reader);
Json quota_object(const Quota& quota);
/// Reads that.
Quota read_quota(const Setting& object);
Json source_object(const Source& source);
Json source_statuses(const Board& board);
Json board_object(const Call& call, const BoardView& board);
Json job_object(const Call& call, const Job& job);
Json task_object(const Call& call, const Task& task, const std::vector<Allocation>& allocations);
Json agent_object(const Call& call, const Agent& agent);
Json experiment_object(const Call& call, const Experiment& experiment);
Json trial_object(const Call& call, const Experiment& experiment, const Trial& trial);

}  // namespace tbhub::master::api
