#include "common/events/parts.hpp"

#include <fmt/core.h>

namespace tbhub::events {
namespace {

constexpr std::string_view kPartMark = ".part";
constexpr std::size_t kPartDigits = 6;

}  // namespace

std::string part_suffix(int number) {
  return number == 0 ? "" : fmt::format("{}{:0{}}", kPartMark, number, kPartDigits);
}

std::string path_of_part(std::string_view path, int number) {
  if (without_part_suffix(path) == path) return std::string(path) + part_suffix(number);
  return fmt::format("{}{:0{}}", path, number, kPartDigits);
}

std::string_view without_part_suffix(std::string_view path) {
  const std::string_view stem = path.substr(0, path.find_last_not_of("0123456789") + 1);
  const bool is_part = stem.ends_with(kPartMark) && path.size() - stem.size() >= kPartDigits;
  return is_part ? stem.substr(0, stem.size() - kPartMark.size()) : path;
}

}  // namespace tbhub::events
