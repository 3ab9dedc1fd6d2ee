#pragma once

#include <CLI/CLI.hpp>
#include <map>

#include "common/base/text.hpp"

/// Says what is wrong with a command line, and what was probably meant.
namespace tbhub::cli {

/// What one command tells a user who gives it words that it does not take.
struct UsageHints {
  /// Set if the command takes words after `--`.
  std::string dashes;
  /// The reason, by a flag that users would expect the command to have.
  std::map<std::string, std::string> refused_flags;
};
using HintsByCommand = std::map<const CLI::App*, UsageHints>;

/// Returns a message if a word stands where only a command can. This must come before parsing, because CLI11
/// would pass over the word, and take a later one for the command.
std::optional<std::string> unknown_command(const CLI::App& app, const Strings& arguments);

std::string usage_problem(const CLI::App& app, const HintsByCommand& hints, const CLI::ParseError& error);

}  // namespace tbhub::cli
