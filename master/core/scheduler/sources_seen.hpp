#pragma once

#include "master/core/model/agent.hpp"

namespace tbhub::master::scheduler {

/// Whether the agent can read the source.
inline bool sees(const Agent& agent, const Source& source) {
  const Location& location = source.location;
  if (!source.is_path()) return true;
  if (location.shared && agent.shares(source.uri)) return true;
  return agent.covers(source.uri) && (!location.found() || contains(location.agents, agent.id));
}

}  // namespace tbhub::master::scheduler
