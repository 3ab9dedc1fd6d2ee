#pragma once

#include "common/base/unsafe_choice.hpp"
#include "master/config/config.hpp"

namespace tbhub::master {

std::vector<UnsafeChoice> unsafe_choices(const Config& config);

}  // namespace tbhub::master
