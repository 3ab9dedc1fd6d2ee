#pragma once

// CLI11 is slow to compile, so only the files of this folder include it.
#include <CLI/CLI.hpp>

#include "cli/client/client.hpp"

namespace tbhub::cli {

constexpr const char* kBoardHelp = "A board's name, its ID, or the beginning of its ID";

/// What the parts of the command line are built with.
class Syntax {
 protected:
  Syntax(CLI::App& app, ClientOptions& client) : app_(app), client_(client) {}

  void add_client_options(CLI::App& command) {
    command.add_option("-m,--master", client_.master, "The master's address, or several with commas")
        ->type_name("URL");
    command.add_flag("--json", client_.json, "Print the API's object");
  }

  CLI::App& add_client_command(CLI::App& parent, const std::string& name, const std::string& summary,
                               std::function<void()> action) {
    CLI::App& command = *parent.add_subcommand(name, summary)->footer("")->callback(std::move(action));
    add_client_options(command);
    return command;
  }

  CLI::App& add_group(const std::string& name, const std::string& summary) {
    return *app_.add_subcommand(name, summary)->footer("")->require_subcommand(1);
  }

  CLI::App& app_;
  ClientOptions& client_;
};

/// Adds `login`, `user`, `token`, `share` and their like. The result must live until they have run.
std::shared_ptr<void> add_access_commands(CLI::App& app, ClientOptions& client);
/// The same for `job`, `profile` and `monitor`. `after_dashes` is read only when one of them runs.
std::shared_ptr<void> add_job_commands(CLI::App& app, ClientOptions& client, const Strings& after_dashes);

/// Answers `__complete WORD...`, for the shells' completion scripts, and `__manual`. Returns whether it was
/// one.
bool describe_self(const CLI::App& app, const Strings& arguments);

}  // namespace tbhub::cli
