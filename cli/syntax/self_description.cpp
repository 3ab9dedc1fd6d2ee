// Completions and the manual page, from the same definitions as `--help`.

#include "cli/syntax/self_description.hpp"

#include <fmt/core.h>

#include "cli/client/terminal.hpp"
#include "cli/syntax/declarations.hpp"
#include "common/base/version.hpp"

namespace tbhub::cli {
namespace {

void complete(const CLI::App& app, Strings words) {
  if (words.empty()) words.emplace_back();
  const std::string typed = words.back();
  words.pop_back();
  if (contains(words, "--")) return;
  const CLI::App* current = &app;
  for (const std::string& word : words) {
    for (const CLI::App* command : commands_of(*current)) {
      if (command->check_name(word)) current = command;
    }
  }
  Strings offers;
  for (const CLI::Option* option : options_of(*current)) {
    if (!words.empty() && option->nonpositional() && option->get_items_expected_min() > 0 &&
        option->check_name(words.back()))
      return;
    if (typed.starts_with('-') && !option->get_lnames().empty())
      offers.push_back("--" + option->get_lnames().front());
  }
  for (const CLI::App* command : commands_of(*current)) offers.push_back(command->get_name());
  for (const std::string& offer : offers) {
    if (offer.starts_with(typed)) print(offer);
  }
}

std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char c : text) {
    if (c == '\\' || c == '-') escaped += '\\';
    escaped += c == '\\' ? 'e' : c;
    if (c == '\n') escaped += ".br\n\\&";
  }
  return escaped;
}

/// `common` is the program itself, whose options most commands have too.
void print_command(const CLI::App& command, const std::string& name, const CLI::App* common) {
  std::string usage = name;
  std::string entries;
  for (const CLI::Option* option : options_of(command)) {
    if (common != nullptr && option->nonpositional() &&
        common->get_option_no_throw(option->get_name()) != nullptr)
      continue;
    std::string term =
        option->nonpositional() ? option->get_name(false, true) : upper(option->get_name(true));
    if (!option->nonpositional()) usage += option->get_required() ? " " + term : " [" + term + "]";
    if (const std::string type = option->get_type_name();
        option->nonpositional() && option->get_items_expected_min() > 0)
      term += " " + type.substr(0, type.find(':'));
    entries += fmt::format(".TP\n.B {}\n{}\n", roff(term), roff(option->get_description()));
  }
  print(fmt::format("{}\n{}\n{}.PP\n{}", common == nullptr ? ".SH DESCRIPTION" : ".SS " + roff(usage),
                    roff(command.get_description()), entries, roff(command.get_footer())));
  if (common == nullptr) print(".SH COMMANDS");
  for (const CLI::App* inner : commands_of(command))
    print_command(*inner, name + " " + inner->get_name(), common == nullptr ? &command : common);
}

}  // namespace

bool describe_self(const CLI::App& app, const Strings& arguments) {
  const std::string first = arguments.empty() ? "" : arguments.front();
  if (first == "__complete") complete(app, {arguments.begin() + 1, arguments.end()});
  if (first == "__manual") {
    print(fmt::format(
        ".TH TBHUB 1 \"\" \"tbhub {}\"\n.SH NAME\ntbhub \\- TensorBoard as a service for a cluster\n"
        ".SH SYNOPSIS\n.B tbhub\n.I COMMAND\n[OPTION...]",
        version()));
    print_command(app, "tbhub", nullptr);
    print(".SH FILES\n/etc/tbhub/master.yaml, /etc/tbhub/agent.yaml");
  }
  return first == "__complete" || first == "__manual";
}

}  // namespace tbhub::cli
