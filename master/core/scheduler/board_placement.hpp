#pragma once

#include "master/core/scheduler/step.hpp"

/// Which queued board is placed next, and on which agent.
namespace tbhub::master::scheduler {

/// Throws if the user has as many queued boards as one may.
void require_room_in_queue(const Step& step, int owner_id);
void place_boards(Step& step, const std::string& pool);

}  // namespace tbhub::master::scheduler
