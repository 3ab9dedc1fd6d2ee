#pragma once

#include <string>

namespace tbhub::master {

/// An adjective and an animal, with a number after the first tries.
std::string random_task_name(int attempt);

}  // namespace tbhub::master
