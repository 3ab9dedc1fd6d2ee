#pragma once

#include <string_view>

namespace tbhub::agent {

/// Never returns if `role` is one that an agent starts this program in.
void run_if_child(std::string_view role);

}  // namespace tbhub::agent
