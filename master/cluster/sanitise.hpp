#pragma once

#include "common/base/time.hpp"
#include "common/protocol/messages.hpp"

namespace tbhub::master {

/// Brings an agent's times, counts and texts into the ranges that the master can store and show.
void sanitise(protocol::AgentMessage& message, Time now);

}  // namespace tbhub::master
