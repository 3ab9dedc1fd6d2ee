#pragma once

#include "cli/syntax/syntax.hpp"

namespace tbhub::cli {

void add_doctor(Subcommand& program);

}  // namespace tbhub::cli
