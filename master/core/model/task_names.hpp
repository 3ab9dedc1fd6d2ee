#pragma once

#include <string>

namespace tbhub::master {

/// Returns an adjective and an animal, and adds a number after the first attempts.
std::string random_task_name(int attempt);

}  // namespace tbhub::master
