#include "cli/syntax/syntax.hpp"

#include <CLI/CLI.hpp>

#include "cli/client/client.hpp"
#include "cli/client/terminal.hpp"
#include "cli/syntax/self_description.hpp"
#include "cli/syntax/usage_errors.hpp"
#include "common/base/version.hpp"

namespace tbhub::cli {

struct SyntaxState {
  ClientOptions client;
  std::vector<std::shared_ptr<void>> variables;
  Strings after_dashes;
  HintsByCommand hints;
};

namespace {

constexpr int kBadUsage = 2;

void add_client_options(Subcommand& command) {
  ClientOptions& client = command.client_options();
  command.option("-m,--master", client.master, "The master's address, or several with commas")
      .value_name("URL");
  command.flag("--json", client.json, "Print the API's object");
}

/// CLI11 would give the words after `--` to positional arguments, so they are taken out before it parses.
void take_words_after_dashes(SyntaxState& state, Strings& arguments) {
  const auto dashes = std::ranges::find(arguments, "--");
  const auto is_named = [&arguments](const auto& entry) {
    return !entry.second.dashes.empty() && contains(arguments, entry.first->get_name());
  };
  if (dashes == arguments.end() || std::ranges::none_of(state.hints, is_named)) return;
  state.after_dashes.assign(dashes + 1, arguments.end());
  arguments.erase(dashes, arguments.end());
}

}  // namespace

Option& Option::value_name(const std::string& name) {
  option_->type_name(name);
  return *this;
}

Option& Option::required() {
  option_->required();
  return *this;
}

Option& Option::one_value_each() {
  option_->allow_extra_args(false);
  return *this;
}

Option& Option::comma_separated() {
  option_->delimiter(',');
  return *this;
}

Option& Option::needs(const std::string& other) {
  option_->needs(other);
  return *this;
}

Option& Option::excludes(const std::string& other) {
  option_->excludes(other);
  return *this;
}

Option& Option::between(int least, int most) {
  option_->check(CLI::Range(least, most).description(""));
  return *this;
}

Option& Option::number() {
  option_->check(CLI::Number);
  return *this;
}

Option& Option::positive() {
  option_->check(CLI::PositiveNumber);
  return *this;
}

Option& Option::existing_file() {
  option_->check(CLI::ExistingFile);
  return *this;
}

Option& Option::one_of(const Strings& choices) {
  option_->check(CLI::IsMember(choices));
  return *this;
}

Option& Option::one_of_any_case(const Strings& choices) {
  option_->transform(CLI::IsMember(choices, CLI::ignore_case));
  return *this;
}

Subcommand Subcommand::add_command(const std::string& name, const std::string& summary) {
  // A command would otherwise inherit its parent's footer.
  return {*app_->add_subcommand(name, summary)->footer(""), *state_};
}

Subcommand Subcommand::add_client_command(const std::string& name, const std::string& summary) {
  Subcommand command = add_command(name, summary);
  add_client_options(command);
  return command;
}

Subcommand Subcommand::add_group(const std::string& name, const std::string& summary) {
  Subcommand group = add_command(name, summary);
  group.app_->require_subcommand(1);
  return group;
}

Subcommand Subcommand::add_hidden_command(const std::string& name) {
  return {*app_->add_subcommand(name)->group(""), *state_};
}

Subcommand Subcommand::add_alternatives(const std::string& title) {
  return {*app_->add_option_group(title)->require_option(0, 1), *state_};
}

void Subcommand::alias(const std::string& name) { app_->alias(name); }

void Subcommand::footer(const std::string& text) { app_->footer(text); }

void Subcommand::keep(std::shared_ptr<void> value) { state_->variables.push_back(std::move(value)); }

ClientOptions& Subcommand::client_options() { return state_->client; }

template <class Value>
Option Subcommand::option(const std::string& names, Value& value, const std::string& help) {
  return Option(app_->add_option(names, value, help));
}

template Option Subcommand::option(const std::string&, int&, const std::string&);
template Option Subcommand::option(const std::string&, std::int64_t&, const std::string&);
template Option Subcommand::option(const std::string&, std::optional<int>&, const std::string&);
template Option Subcommand::option(const std::string&, std::vector<int>&, const std::string&);
template Option Subcommand::option(const std::string&, std::string&, const std::string&);
template Option Subcommand::option(const std::string&, std::optional<std::string>&, const std::string&);
template Option Subcommand::option(const std::string&, Strings&, const std::string&);

Option Subcommand::flag(const std::string& names, bool& value, const std::string& help) {
  return Option(app_->add_flag(names, value, help));
}

Option Subcommand::flag(const std::string& names, std::function<void()> on_given, const std::string& help) {
  return Option(app_->add_flag_callback(names, std::move(on_given), help));
}

const Strings& Subcommand::words_after_dashes(const std::string& hint) {
  state_->hints[app_].dashes = hint;
  return state_->after_dashes;
}

void Subcommand::refuse_flags(const Strings& flags, const std::string& reason) {
  for (const std::string& flag : flags) state_->hints[app_].refused_flags[flag] = reason;
}

void Subcommand::on_run(std::function<void(const ClientOptions&)> action) {
  app_->callback([app = app_, state = state_, run = std::move(action)] {
    if (app->get_subcommands().empty()) run(state->client);
  });
}

void throw_missing(const std::string& what) { throw CLI::RequiredError(what); }

int run_command_line(const std::string& description, void (*declare)(Subcommand& program),
                     Strings arguments) {
  SyntaxState state;
  CLI::App app(description, "tbhub");
  app.set_version_flag("--version", "tbhub " + version());
  app.require_subcommand(0, 1);
  Subcommand program(app, state);
  add_client_options(program);
  program.refuse_flags({"--logdir"}, "`tbhub start PATH` shows a folder");
  declare(program);
  if (describe_self(app, arguments)) return 0;

  if (!arguments.empty() && arguments.front() == "help") {
    arguments.erase(arguments.begin());
    arguments.emplace_back("--help");
  }
  take_words_after_dashes(state, arguments);
  if (const std::optional<std::string> problem = unknown_command(app, arguments)) {
    say(*problem);
    return kBadUsage;
  }
  try {
    std::ranges::reverse(arguments);
    app.parse(arguments);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    say(usage_problem(app, state.hints, error));
    return kBadUsage;
  } catch (const ExitWith& exit) {
    return exit.code;
  }
  if (!app.get_subcommands().empty()) return 0;
  say(app.help());
  return kBadUsage;
}

}  // namespace tbhub::cli
