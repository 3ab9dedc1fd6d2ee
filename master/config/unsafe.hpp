#pragma once

#include "common/base/unsafe_choice.hpp"
#include "master/config/config.hpp"

namespace tbhub::master {

std::vector<UnsafeChoice> unsafe_choices(const Config& config);

/// Logs the settings whose absence keeps a feature from working.
void warn_of_gaps(const Config& config);

}  // namespace tbhub::master
