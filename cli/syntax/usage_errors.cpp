#include "cli/syntax/usage_errors.hpp"

#include <fmt/core.h>

#include "cli/syntax/declarations.hpp"

namespace tbhub::cli {
namespace {

std::string full_name(const CLI::App& command) {
  return command.get_parent() == nullptr ? command.get_name()
                                         : full_name(*command.get_parent()) + " " + command.get_name();
}

Strings command_names(const CLI::App& parent) {
  Strings names;
  for (const CLI::App* command : commands_of(parent)) names.push_back(command->get_name());
  return names;
}

std::string with_pointer_to_help(const CLI::App& command, std::string_view problem) {
  return fmt::format("tbhub: {}\nSee `{} --help`.", problem, full_name(command));
}

/// Returns a line such as `tbhub share revoke BOARD ID`.
std::string usage_of(const CLI::App& command) {
  std::string usage = full_name(command);
  for (const CLI::Option* option : options_of(command)) {
    if (!option->get_positional()) continue;
    const std::string name = upper(option->get_name()) + (option->get_items_expected_max() > 1 ? "..." : "");
    usage += option->get_required() ? " " + name : fmt::format(" [{}]", name);
  }
  return usage + " [FLAGS]";
}

/// Knows the words that other programs use for the same thing.
std::string nearest_command(const std::string& word, const Strings& names) {
  const std::multimap<std::string, std::string> synonyms{
      {"add", "create"},    {"cancel", "kill"},       {"delete", "deactivate"},   {"delete", "revoke"},
      {"describe", "show"}, {"describe", "config"},   {"kill", "cancel"},         {"launch", "start"},
      {"ls", "list"},       {"mv", "rename"},         {"new", "create"},          {"ps", "list"},
      {"remove", "delete"}, {"remove", "deactivate"}, {"rm", "delete"},           {"run", "start"},
      {"show", "config"},   {"start", "run"},         {"status", "list"},         {"stop", "kill"},
      {"stop", "cancel"},   {"submit", "run"},        {"unshare", "share revoke"}};
  for (auto [entry, end] = synonyms.equal_range(word); entry != end; ++entry) {
    if (contains(names, entry->second.substr(0, entry->second.find(' ')))) return entry->second;
  }
  return likely_meant(word, names).value_or(std::string(nearest(word, {names.begin(), names.end()})));
}

std::string no_such_command(const CLI::App& parent, const std::string& word) {
  const Strings names = command_names(parent);
  if (parent.get_parent() != nullptr) {
    return fmt::format("`{}` has no command {}; did you mean '{}'? Its commands are {}", full_name(parent),
                       quote(word), nearest_command(word, names), join(names, ", "));
  }
  if (contains(Strings{"board", "boards", "tensorboard"}, word))
    return fmt::format("there is no command {}; leave it out, as in `tbhub list` and `tbhub start PATH`",
                       quote(word));
  return fmt::format("there is no command {}; did you mean {}?", quote(word),
                     contains(word, '/') ? fmt::format("`tbhub start {}`", shell_word(word))
                                         : quote(nearest_command(word, names)));
}

std::string unexpected_words(const CLI::App& command, const UsageHints& hints, const Strings& words) {
  const auto flag =
      std::ranges::find_if(words, [](const std::string& word) { return word.starts_with('-'); });
  const std::string hint = hints.dashes.empty() ? "" : "; " + hints.dashes;
  if (flag == words.end()) {
    // A command such as `sources` takes either a board, or a command of its own.
    const Strings names = command_names(command);
    for (const CLI::Option* option : options_of(command)) {
      if (!option->get_positional() || option->count() == 0 || names.empty()) continue;
      const std::string& first = option->results().front();
      if (likely_meant(first, names) || nearest_command(first, names).starts_with(first))
        return no_such_command(command, first);
    }
    return fmt::format(
        "`{}` did not expect {}{}\nUsage: {}", full_name(command), quote(join(words, " ")),
        hint.empty() ? "; put its flag before a value, and quotes around one that has spaces" : hint,
        usage_of(command));
  }
  const std::string name = flag->substr(0, flag->find('='));
  if (const auto refused = hints.refused_flags.find(name); refused != hints.refused_flags.end())
    return fmt::format("leave out {}; {}", name, refused->second);
  Strings known;
  for (const CLI::Option* option : options_of(command)) {
    for (const std::string& long_name : option->get_lnames()) known.push_back("--" + long_name);
  }
  const std::optional<std::string> meant = likely_meant(name, known);
  return fmt::format("`{}` has no flag {}{}", full_name(command), quote(name),
                     meant ? fmt::format("; did you mean {}?", *meant) : hint);
}

/// Returns the option's name with its help, such as `BOARD (A board's name)`.
std::string explained(const CLI::Option& option) {
  return fmt::format("{} ({})", option.get_positional() ? upper(option.get_name()) : option.get_name(),
                     option.get_description());
}

std::string plain_problem(const CLI::App& command, const CLI::ParseError& error) {
  const bool is_missing = dynamic_cast<const CLI::RequiredError*>(&error) != nullptr;
  if (is_missing && command.get_require_subcommand_min() > 0)
    return fmt::format("`{}` needs one of the commands {}", full_name(command),
                       join(command_names(command), ", "));
  for (const CLI::Option* option : options_of(command)) {
    if (is_missing && option->get_required() && option->count() == 0)
      return fmt::format("`{}` needs {}\nUsage: {}", full_name(command), explained(*option),
                         usage_of(command));
    // CLI11 names the option at fault only in its message.
    const std::string_view message = error.what();
    if (message.starts_with(fmt::format("Could not convert: {} =", option->get_name())))
      return fmt::format("{} takes a whole number, not {}", explained(*option),
                         quote(join(option->results(), " ")));
    if (dynamic_cast<const CLI::ArgumentMismatch*>(&error) != nullptr &&
        message.starts_with(option->get_name() + ":"))
      return fmt::format("{} {}", explained(*option),
                         option->count() > 1 ? "may be given only once" : "needs a value");
  }
  return error.what();
}

}  // namespace

std::optional<std::string> unknown_command(const CLI::App& app, const Strings& arguments) {
  const CLI::App* command = &app;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& word = arguments[i];
    if (word.starts_with('-')) {
      const CLI::Option* option = command->get_option_no_throw(word.substr(0, word.find('=')));
      if (option == nullptr) break;
      if (option->get_items_expected_min() > 0 && !contains(word, '=')) ++i;
      continue;
    }
    const std::vector<const CLI::App*> named = command->get_subcommands(
        [&word](const CLI::App* one) { return !word.empty() && one->check_name(word); });
    if (!named.empty()) {
      command = named.front();
      continue;
    }
    if (commands_of(*command).empty() ||
        std::ranges::any_of(options_of(*command), &CLI::Option::get_positional))
      break;
    return with_pointer_to_help(*command, no_such_command(*command, word));
  }
  return std::nullopt;
}

std::string usage_problem(const CLI::App& app, const HintsByCommand& hints, const CLI::ParseError& error) {
  const CLI::App* command = &app;
  // The first unexpected word is the cause: in `--logdir runs`, the second only looks like a command.
  while (command->remaining().empty() && !command->get_subcommands().empty())
    command = command->get_subcommands().front();
  const auto own = hints.find(command);
  const Strings unexpected = app.remaining(true);
  return with_pointer_to_help(
      *command,
      unexpected.empty()
          ? plain_problem(*command, error)
          : unexpected_words(*command, own == hints.end() ? UsageHints() : own->second, unexpected));
}

}  // namespace tbhub::cli
