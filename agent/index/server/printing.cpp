#include "agent/index/server/printing.hpp"

#include <fmt/compile.h>

#include <array>
#include <cmath>

#include "common/base/json.hpp"
#include "common/base/overloaded.hpp"
#include "common/base/text.hpp"
#include "common/base/time.hpp"

namespace tbhub::agent::data {

char* print_real(char* out, double number, Syntax syntax) {
  if (!std::isfinite(number)) {
    const bool is_csv = syntax == Syntax::Csv;
    std::string_view name = is_csv ? "nan" : R"("NaN")";
    if (number > 0) name = is_csv ? "inf" : R"("Infinity")";
    if (number < 0) name = is_csv ? "-inf" : R"("-Infinity")";
    return std::ranges::copy(name, out).out;
  }
  char* end = fmt::format_to(out, FMT_COMPILE("{}"), number);
  const bool looks_whole = std::none_of(out, end, [](char c) { return c == '.' || c == 'e'; });
  return looks_whole ? std::copy_n(".0", 2, end) : end;
}

char* print_value(char* out, const Chunk& chunk, std::size_t i, Syntax syntax) {
  return chunk.type == NumberType::Int64
             ? fmt::format_to(out, FMT_COMPILE("{}"), chunk.stored<std::int64_t>(i))
             : print_real(out, chunk.value(i), syntax);
}

void append_cell(std::string& text, const Cell& cell, Syntax syntax) {
  const bool is_csv = syntax == Syntax::Csv;
  std::visit(
      Overloaded{[&](std::monostate /*none*/) { text += is_csv ? "" : "null"; },
                 [&](std::int64_t integer) { text += std::to_string(integer); },
                 [&](bool truth) { text += truth ? "true" : "false"; },
                 [&](std::string_view words) { text += is_csv ? csv_text(words) : json_string(words); },
                 [&](std::floating_point auto real) {
                   std::array<char, kMaxNumberBytes> digits{};
                   text.append(digits.data(), print_real(digits.data(), real, syntax));
                 }},
      cell);
}

std::string csv_text(std::string_view text) {
  // Some spreadsheets skip spaces before they look for a formula.
  const bool needs_mark =
      text.find_first_of("=+-@\t\r\n'") == text.find_first_not_of(' ') && !trim(text).empty();
  // A spreadsheet may be set to cut at semicolons or tabs.
  if (!needs_mark && text.find_first_of(",;\t\"\r\n") == std::string_view::npos) return std::string(text);
  std::string quoted = needs_mark ? "\"'" : "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string format_wall_time(double seconds) {
  // Writers that count in milliseconds reach years that the format cannot hold.
  constexpr double kEndOfYear9999 = 253402300799;
  return format_time(from_micros(std::llround(std::clamp(seconds, 0.0, kEndOfYear9999) * 1e6)));
}

}  // namespace tbhub::agent::data
