#pragma once

#include <string>

namespace tbhub::master {

/// Returns an adjective and an animal, and adds a number after the first attempts.
std::string random_task_name(int attempt);
/// Whether `random_task_name` could have made the name.
bool is_random_task_name(std::string_view name);

}  // namespace tbhub::master
