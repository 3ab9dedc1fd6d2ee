#pragma once

#include <CLI/CLI.hpp>

/// Reads back what has been declared to CLI11.
namespace tbhub::cli {

/// Returns the commands that the help shows.
inline std::vector<const CLI::App*> commands_of(const CLI::App& app) {
  return app.get_subcommands(
      [](const CLI::App* one) { return !one->get_name().empty() && !one->get_group().empty(); });
}

/// Includes the options in a command's option groups, which CLI11 keeps as subcommands without a name.
inline std::vector<const CLI::Option*> options_of(const CLI::App& app) {
  std::vector<const CLI::Option*> options = app.get_options();
  for (const CLI::App* group :
       app.get_subcommands([](const CLI::App* one) { return one->get_name().empty(); })) {
    std::ranges::copy_if(group->get_options(), std::back_inserter(options),
                         [group](const CLI::Option* one) { return one != group->get_help_ptr(); });
  }
  return options;
}

}  // namespace tbhub::cli
