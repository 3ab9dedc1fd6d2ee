#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>
#include <string_view>

namespace tbhub {

using Json = nlohmann::json;

/// The deepest nesting accepted in JSON and YAML.
constexpr int kMaxNesting = 32;

/// Throws `Error` if the text is not JSON or is nested too deeply.
Json parse_json(std::string_view text);
/// Replaces invalid UTF-8, where `Json::dump` would throw.
std::string dump_json(const Json& value, int indent = -1);
std::string dump_yaml(const Json& value);
/// The text as a quoted JSON string.
std::string json_string(std::string_view text);

}  // namespace tbhub
