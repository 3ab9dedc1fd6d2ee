#include "cli/client/terminal.hpp"

#include <termios.h>
#include <unistd.h>

#include <fmt/core.h>
#include <iostream>
#include <nlohmann/json.hpp>

#include "common/base/error.hpp"
#include "common/base/process.hpp"

namespace tbhub::cli {
namespace {

void write_lines(std::ostream& stream, std::string_view text) {
  for (const std::string& line : LineSplitter(text.size() + 1).feed(std::string(text) + "\n")) {
    stream << printable(line) + "\n";
  }
  stream.flush();
}

/// Counts characters, of which all but the first byte have the form 10xxxxxx.
std::size_t width_of(std::string_view text) {
  return static_cast<std::size_t>(
      std::ranges::count_if(text, [](char c) { return (static_cast<unsigned char>(c) & 0xC0U) != 0x80U; }));
}

}  // namespace

void print(std::string_view text) { write_lines(std::cout, text); }

void say(std::string_view text) { write_lines(std::cerr, text); }

void print_json(const Json& value) { std::cout << dump_json(value, 2) << '\n' << std::flush; }

void print_new_id(const Json& reply, const char* kind, std::string_view hint) {
  print(dump_json(reply.at(kind).at("id")));
  say(hint);
}

void print_table(const std::vector<Strings>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Strings& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(printable(row[i])));
  }
  for (const Strings& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      line += cell + std::string(widths[i] - width_of(cell) + 2, ' ');
    }
    print(line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

std::string ask(std::string_view prompt, bool secret) {
  termios usual{};
  const bool interactive = tcgetattr(STDIN_FILENO, &usual) == 0;
  if (interactive) {
    termios silent = usual;
    silent.c_lflag = (silent.c_lflag & ~static_cast<tcflag_t>(ECHO)) | ECHONL;
    if (secret) tcsetattr(STDIN_FILENO, TCSANOW, &silent);
    std::cerr << prompt << std::flush;
  }
  std::string answer;
  std::getline(std::cin, answer);
  if (interactive) tcsetattr(STDIN_FILENO, TCSANOW, &usual);
  if (answer.ends_with('\r')) answer.pop_back();
  return answer;
}

bool is_interactive() { return isatty(STDIN_FILENO) != 0; }

void confirm_deletion(std::string_view question) {
  if (!contains(Strings{"y", "yes"}, lower(trim(ask(fmt::format("{} [y/N] ", question), false)))))
    throw Error(Code::FailedPrecondition, "nothing was deleted; --yes goes ahead without asking");
}

std::string find_browser() {
  if (const std::string chosen = environment("BROWSER"); !chosen.empty()) return find_program(chosen);
  if (environment("DISPLAY").empty() && environment("WAYLAND_DISPLAY").empty()) return "";
  return find_program("xdg-open");
}

std::string age_of(const Json& time) {
  const Duration age =
      std::max(now() - parse_time(time.get<std::string>()).value_or(now()), Duration::zero());
  if (age >= 48h) return fmt::format("{}d ago", age / 24h);
  if (age >= 2h) return fmt::format("{}h ago", age / 1h);
  return age >= 2min ? fmt::format("{}m ago", age / 1min) : fmt::format("{}s ago", age / 1s);
}

std::string plain_state(const Json& object) {
  const std::string state = object.at("state");
  return lower(state.substr(state.find('_') + 1));
}

std::string text_of(const Json& value) {
  if (value.is_number_float()) return fmt::format("{:.6g}", value.get<double>());
  return value.is_string() ? value.get<std::string>() : dump_json(value);
}

std::string pairs_of(const Json& object) {
  Strings pairs;
  for (auto entry = object.begin(); entry != object.end(); ++entry) {
    pairs.push_back(entry.key() + "=" + text_of(*entry));
  }
  return join(pairs, " ");
}

std::string owner_of(const Json& object) {
  const std::string owner = object.at("username");
  return object.at("workspaceId") == 1
             ? owner
             : fmt::format("{} in {}", owner, object.at("workspaceName").get<std::string>());
}

std::string short_text(const Json& value) {
  if (value.is_null()) return "";
  return value.is_number_float() ? fmt::format("{:.6g}", value.get<double>()) : text_of(value);
}

std::string non_finite_text(const Json& point) {
  if (point.is_null()) return "";
  return fmt::format("{} is {} at step {}", text_of(point.at("metric")), text_of(point.at("value")),
                     text_of(point.at("step")));
}

std::string short_time(const Json& time) {
  const std::string text = time.get<std::string>();
  return fmt::format("{} {} UTC", text.substr(0, 10), text.substr(11, 5));
}

}  // namespace tbhub::cli
