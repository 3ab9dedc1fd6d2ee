#pragma once

#include "cli/syntax/syntax.hpp"

namespace tbhub::cli {

/// Answers `__complete WORD...`, for the shells' completion scripts, and `__manual`. Returns false for any
/// other arguments.
bool describe_self(const CLI::App& app, const Strings& arguments);

}  // namespace tbhub::cli
