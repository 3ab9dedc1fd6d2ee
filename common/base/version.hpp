#pragma once

#include <string>

namespace tbhub {

std::string version();

}  // namespace tbhub
