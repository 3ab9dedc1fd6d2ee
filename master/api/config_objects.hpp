#pragma once

#include "master/config/config.hpp"
#include "master/core/model/experiment.hpp"

/// Configs as they take effect, in the form that they are written in, and without secrets.
namespace tbhub::master::api {

Json effective_config(const Board& board, const Policy& policy);
Json experiment_config_object(const Experiment& experiment);
Json master_config_object(const Config& config, const Policy& policy);

}  // namespace tbhub::master::api
