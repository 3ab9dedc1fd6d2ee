#include "common/base/text.hpp"

#include <fmt/core.h>
#include <utf8.h>

#include <charconv>
#include <cmath>
#include <numeric>
#include <utility>

namespace tbhub {
namespace {

char lower_char(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
char upper_char(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c; }

void append_escapes(std::string& result, std::string_view bytes) {
  for (const char c : bytes)
    result += c == '\n' ? "\\n" : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
}

/// Appends valid UTF-8, with its control characters as escapes.
void append_printable(std::string& result, std::string_view valid) {
  const char* unwritten = valid.begin();
  for (const char* next = valid.begin(); next != valid.end();) {
    const char* begin = next;
    const std::uint32_t point = utf8::unchecked::next(next);
    const bool is_control = (point < 0x20 && point != '\t') || (point >= 0x7f && point < 0xa0);
    if (!is_control) continue;
    result.append(std::exchange(unwritten, next), begin);
    append_escapes(result, {begin, next});
  }
  result.append(unwritten, valid.end());
}

/// Counts insertions, deletions, replacements and swaps of neighbours, and ignores case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const auto same = [&](std::size_t i, std::size_t j) {
    return lower_char(a[i - 1]) == lower_char(b[j - 1]);
  };
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> two_above = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string lower(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), lower_char);
  return result;
}

std::string upper(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), upper_char);
  return result;
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, [](char x, char y) { return lower_char(x) == lower_char(y); });
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(separator), text.size());
    if (end > 0) parts.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

std::string join(const Strings& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (&part != &parts.front()) text += separator;
    text += part;
  }
  return text;
}

bool is_utf8(std::string_view text) { return utf8::is_valid(text.begin(), text.end()); }

std::string printable(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) return std::string(text);
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const std::string_view valid(text.begin(), utf8::find_invalid(text.begin(), text.end()));
    const std::string_view stray = text.substr(valid.size(), 1);
    append_printable(result, valid);
    append_escapes(result, stray);
    text.remove_prefix(valid.size() + stray.size());
  }
  return result;
}

std::string quote(std::string_view text) {
  constexpr std::size_t kMaxBytes = 300;
  return fmt::format("'{}{}'", printable(text.substr(0, kMaxBytes)), text.size() > kMaxBytes ? "..." : "");
}

std::string_view nearest(std::string_view word, const std::vector<std::string_view>& candidates) {
  constexpr std::size_t kMaxCompared = 100;
  word = word.substr(0, kMaxCompared);
  // A shortened or lengthened name is nearer than its edit distance says.
  const auto distance = [word](std::string_view candidate) {
    const bool part =
        candidate.find(word) != std::string_view::npos || word.find(candidate) != std::string_view::npos;
    const std::size_t edits = edit_distance(word, candidate);
    return std::pair(part ? std::min<std::size_t>(edits, 3) : edits, edits);
  };
  const auto best = std::ranges::min_element(candidates, {}, distance);
  return best == candidates.end() ? std::string_view() : *best;
}

std::string list_nearest(std::string_view word, std::vector<std::string_view> candidates) {
  constexpr std::size_t kListed = 3;
  Strings listed;
  while (!candidates.empty() && listed.size() < kListed) {
    const std::string_view best = nearest(word, candidates);
    listed.push_back(quote(best));
    std::erase(candidates, best);
  }
  return join(listed, ", ");
}

std::optional<std::string> likely_meant(std::string_view word, const Strings& candidates) {
  const auto distance = [word](const std::string& candidate) { return edit_distance(word, candidate); };
  const auto best = std::ranges::min_element(candidates, {}, distance);
  if (best == candidates.end()) return std::nullopt;
  const std::size_t length = std::max(word.size(), best->size());
  return distance(*best) <= std::min<std::size_t>(length / 4, 2) ? std::optional(*best) : std::nullopt;
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](char c) {
    return (lower_char(c) >= 'a' && lower_char(c) <= 'z') ||
           contains(std::string_view("0123456789-_./:=@+,"), c);
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? R"('\'')" : std::string(1, c);
  return word + "'";
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::optional<Quantity> take_quantity(std::string_view& text) {
  Quantity quantity{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), quantity.number);
  if (error != std::errc() || !std::isfinite(quantity.number) || std::signbit(quantity.number)) {
    return std::nullopt;
  }
  text = trim(std::string_view(end, text.end()));
  quantity.unit = text.substr(0, text.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
  text = trim(text.substr(quantity.unit.size()));
  return quantity;
}

std::optional<std::int64_t> parse_size(std::string_view text) {
  const std::string lowered = lower(trim(text));
  std::string_view rest = lowered;
  const std::optional<Quantity> quantity = take_quantity(rest);
  if (!quantity || !rest.empty()) return std::nullopt;
  std::string_view unit = quantity->unit;
  if (unit.ends_with('b')) unit.remove_suffix(1);
  if (unit.size() == 2 && unit.ends_with('i')) unit.remove_suffix(1);
  double bytes = quantity->number;
  if (!unit.empty()) {
    const std::size_t power = std::string_view("kmgt").find(unit);
    if (unit.size() > 1 || power == std::string_view::npos) return std::nullopt;
    bytes *= std::pow(1024.0, static_cast<double>(power + 1));
  }
  if (bytes > 0x1p60) return std::nullopt;
  return std::llround(bytes);
}

std::string format_size(std::int64_t bytes) {
  auto value = static_cast<double>(bytes);
  for (const std::string_view unit : {"B", "KiB", "MiB", "GiB"}) {
    if (value < 1024) return fmt::format("{:.4g} {}", value, unit);
    value /= 1024;
  }
  return fmt::format("{:.4g} TiB", value);
}

Strings LineSplitter::feed(std::string_view bytes) {
  Strings lines;
  while (!bytes.empty()) {
    const std::string_view fitting = first_line(bytes.substr(0, max_line_bytes_ - pending_.size()));
    pending_ += fitting;
    bytes.remove_prefix(fitting.size());
    if (bytes.empty()) break;
    if (bytes.front() == '\n') bytes.remove_prefix(1);
    lines.push_back(std::exchange(pending_, {}));
  }
  return lines;
}

}  // namespace tbhub
