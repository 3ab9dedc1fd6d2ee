#include "master/compat/vertex/machines.hpp"

#include <array>

#include "common/base/text.hpp"

namespace tbhub::master::vertex {
namespace {

/// A machine type's name is a family and a number. The number multiplies the family's CPUs and memory.
struct Family {
  std::string_view name;
  int cpus;
  double gibibytes;
};

constexpr std::array<Family, 22> kFamilies{{
    {"n1-standard", 1, 3.75}, {"n1-highmem", 1, 6.5},   {"n1-highcpu", 1, 0.9}, {"n2-standard", 1, 4},
    {"n2-highmem", 1, 8},     {"n2-highcpu", 1, 1},     {"n2d-standard", 1, 4}, {"n2d-highmem", 1, 8},
    {"n2d-highcpu", 1, 1},    {"e2-standard", 1, 4},    {"e2-highmem", 1, 8},   {"e2-highcpu", 1, 1},
    {"c2-standard", 1, 4},    {"c3-standard", 1, 4},    {"g2-standard", 1, 4},  {"m1-ultramem", 1, 24},
    {"a2-highgpu", 12, 85},   {"a2-ultragpu", 12, 170}, {"a2-megagpu", 6, 85},  {"a3-highgpu", 26, 234},
    {"a3-megagpu", 26, 234},  {"a3-ultragpu", 28, 369},
}};
constexpr std::int64_t kLargestNumber = 1024;

}  // namespace

std::optional<Machine> machine_named(std::string_view type) {
  const std::string name = lower(trim(type));
  const std::size_t dash = name.rfind('-');
  const auto* family = std::ranges::find(kFamilies, name.substr(0, dash), &Family::name);
  if (family == kFamilies.end()) return std::nullopt;
  std::string_view digits = std::string_view(name).substr(dash + 1);
  if (family->cpus > 1 && digits.ends_with('g')) digits.remove_suffix(1);
  const std::int64_t number = parse_integer(digits).value_or(0);
  if (number < 1 || number > kLargestNumber) return std::nullopt;
  return Machine{family->cpus * static_cast<int>(number),
                 static_cast<std::int64_t>(family->gibibytes * 1024 * static_cast<double>(number)) * kMiB};
}

}  // namespace tbhub::master::vertex
