#pragma once

#include "master/core/database/connection.hpp"
#include "master/experiments/model/experiment.hpp"
#include "master/http/call.hpp"

namespace tbhub::master::vertex {

/// Finds an experiment, which Vertex AI calls a tensorboard, as `experiment_for` does.
Experiment tensorboard_for(ConnectionPool& database, const Call& call, const std::string& id,
                           std::optional<Role> needed = std::nullopt);

}  // namespace tbhub::master::vertex
