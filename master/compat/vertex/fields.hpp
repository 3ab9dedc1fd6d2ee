#pragma once

#include "common/base/setting.hpp"

/// What Vertex AI's messages have in common. A failure is an `Error` that names the field.
namespace tbhub::master::vertex {

/// A field of Vertex AI's that tbhub lacks, and the feature that the field is for.
struct UnsupportedField {
  std::string_view key;
  std::string_view feature;
};

/// Requires a map with no keys but these. Keys that only a server sets are ignored, and a `unsupported` key
/// is refused by name unless it has its default value.
void allow_fields(const Setting& message, const std::vector<std::string_view>& keys,
                  const std::vector<UnsupportedField>& unsupported);

/// Reads an enum by its name, or by its number, which is its place among `names`.
std::string read_enum(const Setting& setting, const std::vector<std::string_view>& names);

/// Vertex AI's labels are a map, and ours a list of `key=value`.
Strings read_label_map(const Setting& map);
Json label_map(const Strings& labels);

}  // namespace tbhub::master::vertex
