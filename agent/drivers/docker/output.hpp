#pragma once

#include "agent/drivers/docker/engine.hpp"

namespace tbhub::agent {

/// Does what `Driver::follow` describes for the container of this name, through restarts of Docker.
std::optional<Ending> follow_container(const DockerEngine& docker, const std::string& name, Time since,
                                       const Driver::Output& output, const std::stop_token& stop);

}  // namespace tbhub::agent
