#pragma once

#include "common/base/setting.hpp"
#include "master/core/model/policy.hpp"

namespace tbhub::master {

/// Adds a line to `notes` wherever the result differs from what was asked for.
BoardConfig read_board_config(const Setting& config, const Policy& policy, const Strings& writable_paths,
                              Strings& notes);

/// Returns the config as it takes effect, in the form that users write, and without secrets.
Json effective_config(const Board& board, const Policy& policy);

}  // namespace tbhub::master
