#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace tbhub {

using Json = nlohmann::json;

/// The deepest nesting accepted in JSON and YAML.
constexpr int kMaxNesting = 32;

/// The most values in what a user or an agent sends. A parsed value takes up to a hundred times its text.
constexpr std::size_t kMaxSentValues = 500000;

/// Throws `Error` if the text is not JSON, is nested too deeply, or has more than `max_values` values.
Json parse_json(std::string_view text, std::size_t max_values = SIZE_MAX);
/// Replaces invalid UTF-8, where `Json::dump` would throw.
std::string dump_json(const Json& value, int indent = -1);
std::string dump_yaml(const Json& value);
/// Returns the text as a quoted JSON string.
std::string json_string(std::string_view text);

}  // namespace tbhub
