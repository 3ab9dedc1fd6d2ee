#pragma once

#include <functional>
#include <memory>

#include "common/base/text.hpp"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
class Option;
}  // namespace CLI

/// CLI11 is slow to compile, so only this folder includes it. Other folders declare their commands through
/// these classes.
namespace tbhub::cli {

struct ClientOptions;
struct SyntaxState;

/// A flag, an option with a value, or a positional argument. The setters can be chained.
class Option {
 public:
  explicit Option(CLI::Option* option) : option_(option) {}

  /// Names the value in the help, as in `--config FILE`.
  Option& value_name(const std::string& name);
  Option& required();
  /// For a list: each occurrence of the option takes only one word.
  Option& one_value_each();
  /// For a list: a word may hold several values with commas between them.
  Option& comma_separated();
  /// `needs` and `excludes` take the name of an option that was declared before.
  Option& needs(const std::string& other);
  Option& excludes(const std::string& other);
  Option& between(int least, int most);
  Option& number();
  Option& positive();
  Option& existing_file();
  Option& one_of(const Strings& choices);
  Option& one_of_any_case(const Strings& choices);

 private:
  CLI::Option* option_;
};

/// A handle on the program, or on one of its commands, for declaring what it takes and what it does.
class Subcommand {
 public:
  Subcommand(CLI::App& app, SyntaxState& state) : app_(&app), state_(&state) {}

  Subcommand add_command(const std::string& name, const std::string& summary);
  /// Adds a command that talks to a master, and so takes `--master` and `--json`.
  Subcommand add_client_command(const std::string& name, const std::string& summary);
  /// Adds a command that only holds other commands.
  Subcommand add_group(const std::string& name, const std::string& summary);
  /// Adds a command that the help, the manual page and completion leave out.
  Subcommand add_hidden_command(const std::string& name);
  /// Adds a titled set of options, of which at most one may be given.
  Subcommand add_alternatives(const std::string& title);
  void alias(const std::string& name);
  void footer(const std::string& text);

  /// Returns a variable for options to fill, which lives until the command has run.
  template <class Value>
  Value& variable() {
    const auto value = std::make_shared<Value>();
    keep(value);
    return *value;
  }
  /// Returns the variable that `--master` and `--json` fill.
  ClientOptions& client_options();

  /// `names` is like `-n,--tail`, or a bare word for a positional argument. syntax.cpp lists the types of
  /// value.
  template <class Value>
  Option option(const std::string& names, Value& value, const std::string& help);
  Option flag(const std::string& names, bool& value, const std::string& help);
  Option flag(const std::string& names, std::function<void()> on_given, const std::string& help);
  /// Adds a required positional argument, and returns its variable.
  template <class Value = std::string>
  const Value& argument(const std::string& name, const std::string& help) {
    auto& value = variable<Value>();
    option(name, value, help).required();
    return value;
  }
  /// Returns the variable for the words after `--`. A user who leaves out the dashes is shown `hint`.
  const Strings& words_after_dashes(const std::string& hint);
  /// A user who gives one of these flags, which the command does not have, is told the reason.
  void refuse_flags(const Strings& flags, const std::string& reason);

  /// Sets what the command does when none of its own subcommands is given. The action throws if it fails.
  void on_run(std::function<void(const ClientOptions&)> action);

 private:
  void keep(std::shared_ptr<void> value);

  CLI::App* app_;
  SyntaxState* state_;
};

/// An action throws this to end the program with another exit code than 0 or 1, and no message.
struct ExitWith : std::exception {
  explicit ExitWith(int given) : code(given) {}
  int code;
};

/// Throws the usage error that says that `what` is required.
[[noreturn]] void throw_missing(const std::string& what);

/// Has `declare` add the commands, runs the one that the arguments name, and returns the exit code.
int run_command_line(const std::string& description, void (*declare)(Subcommand& program), Strings arguments);

}  // namespace tbhub::cli
