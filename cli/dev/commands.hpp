#pragma once

#include "cli/syntax/syntax.hpp"

namespace tbhub::cli {

void add_dev(Subcommand& program);

}  // namespace tbhub::cli
