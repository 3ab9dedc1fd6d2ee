#pragma once

#include "common/base/json.hpp"

namespace tbhub::cli {

/// Prints a job for a person to read, and leaves out what it does not have.
void print_summary(const Json& job);

}  // namespace tbhub::cli
