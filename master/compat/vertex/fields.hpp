#pragma once

#include "common/base/setting.hpp"

/// What Vertex AI's messages have in common. A failure is an `Error` that names the field.
namespace tbhub::master::vertex {

/// A field of Vertex AI's, and what it is for.
struct Lacking {
  std::string_view key;
  std::string_view feature;
};

/// Requires a map with no keys but these. Those that only a server sets are passed over, and what tbhub lacks
/// is refused by name unless it has its default value.
void allow_fields(const Setting& message, const std::vector<std::string_view>& keys,
                  const std::vector<Lacking>& lacking);

/// From its name or its number, which is its place among `names`.
std::string read_enum(const Setting& setting, const std::vector<std::string_view>& names);

/// Vertex AI's labels are a map, and ours a list of `key=value`.
Strings read_label_map(const Setting& map);
Json label_map(const Strings& labels);

}  // namespace tbhub::master::vertex
