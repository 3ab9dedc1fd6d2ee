#include "agent/index/column.hpp"

#include <algorithm>
#include <bit>

namespace tbhub::agent::data {

Column encode_column(std::span<const std::int64_t> numbers, std::string& bytes) {
  if (numbers.empty()) return {};
  const auto at = [numbers](std::size_t i) { return static_cast<std::uint64_t>(numbers[i]); };
  const std::size_t last = numbers.size() - 1;
  const auto rise = static_cast<std::int64_t>(at(last) - at(0));
  const auto stride = static_cast<std::uint64_t>(last == 0 ? 0 : rise / static_cast<std::int64_t>(last));
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  for (std::size_t i = 0; i <= last; ++i) {
    const auto off_line = static_cast<std::int64_t>(at(i) - at(0) - (i * stride));
    lowest = std::min(lowest, off_line);
    highest = std::max(highest, off_line);
  }
  const std::uint64_t range = static_cast<std::uint64_t>(highest) - static_cast<std::uint64_t>(lowest);
  const Column column{at(0) + static_cast<std::uint64_t>(lowest), stride,
                      (static_cast<std::size_t>(std::bit_width(range)) + 7) / 8};
  if (column.width == 0) return column;

  // Each residual is written whole, and the next one overwrites its upper bytes.
  const std::size_t begin = bytes.size();
  bytes.resize(begin + (last * column.width) + sizeof(std::uint64_t));
  char* next = &bytes[begin];
  for (std::size_t i = 0; i <= last; ++i, next += column.width) {
    const std::uint64_t residual = at(i) - column.base - (i * stride);
    std::memcpy(next, &residual, sizeof residual);
  }
  bytes.resize(begin + (numbers.size() * column.width));
  return column;
}

}  // namespace tbhub::agent::data
