#pragma once

#include "common/base/setting.hpp"
#include "master/core/model/policy.hpp"

namespace tbhub::master {

/// Trims the name, and refuses one that a command would take for something else.
std::string read_board_name(const Setting& setting);
std::string read_board_description(const Setting& setting);

/// Adds a line to `notes` wherever the result differs from what was asked for.
BoardConfig read_board_config(const Setting& config, const Policy& policy, const Strings& writable_paths,
                              Strings& notes);

/// Returns the config as it takes effect, in the form that users write, and without secrets.
Json effective_config(const Board& board, const Policy& policy);

}  // namespace tbhub::master
