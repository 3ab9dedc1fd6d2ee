#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tbhub {

using Strings = std::vector<std::string>;

template <class Range, class Value>
bool contains(const Range& range, const Value& value) {
  return std::find(range.begin(), range.end(), value) != range.end();
}

std::string lower(std::string_view text);
std::string upper(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);
std::string_view trim(std::string_view text);
inline std::string_view first_line(std::string_view text) { return text.substr(0, text.find('\n')); }
/// Returns the pieces between separators, and leaves out empty ones.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const Strings& parts, std::string_view separator);

bool is_utf8(std::string_view text);
/// Returns one line of valid UTF-8: control characters and stray bytes become escapes such as `\n` and
/// `\xff`.
std::string printable(std::string_view text);
/// Returns the text printable, shortened and in quotes, for naming a user's value in a message.
std::string quote(std::string_view text);

/// Returns the candidate that takes the fewest edits to reach from `word`.
std::string_view nearest(std::string_view word, const std::vector<std::string_view>& candidates);
/// Lists the few candidates that are nearest to `word`, in quotes, for a message.
std::string list_nearest(std::string_view word, std::vector<std::string_view> candidates);
/// Returns the nearest candidate only if a slip of the fingers could have made `word` of it.
std::optional<std::string> likely_meant(std::string_view word, const Strings& candidates);
/// Quotes the text where a shell needs that, so that a command in a message is safe to paste.
std::string shell_word(std::string_view text);

std::optional<std::int64_t> parse_integer(std::string_view text);

struct Quantity {
  double number;
  std::string_view unit;
};
/// Removes a non-negative number and the lower-case letters after it from the front of `text`.
std::optional<Quantity> take_quantity(std::string_view& text);

constexpr std::int64_t kKiB = 1024;
constexpr std::int64_t kMiB = 1024 * kKiB;
constexpr std::int64_t kGiB = 1024 * kMiB;

/// Reads `512M`, `4 GB` or `1.5Gi`, in powers of 1024 as Docker does. A bare number is bytes.
std::optional<std::int64_t> parse_size(std::string_view text);
std::string format_size(std::int64_t bytes);

/// Cuts a stream into lines, and breaks those longer than a limit.
class LineSplitter {
 public:
  explicit LineSplitter(std::size_t max_line_bytes) : max_line_bytes_(max_line_bytes) {}
  Strings feed(std::string_view bytes);
  /// What followed the last line break.
  [[nodiscard]] const std::string& rest() const { return pending_; }

 private:
  std::size_t max_line_bytes_;
  std::string pending_;
};

}  // namespace tbhub
