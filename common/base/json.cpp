#include "common/base/json.hpp"

#include <yaml-cpp/yaml.h>
#include <nlohmann/json.hpp>

#include "common/base/error.hpp"

namespace tbhub {
namespace {

/// Deeply nested JSON parses, but overflows the stack when it is copied. A parser callback could check the
/// depth too, but takes quadratic time on arrays of objects.
void check_size(std::string_view text, std::size_t max_values) {
  int depth = 0;
  std::size_t values = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (c == '\\') ++i;
    } else if (c == ',') {
      ++values;
    } else if (c == '[' || c == '{') {
      ++values;
      if (++depth > kMaxNesting) {
        throw Error(Code::InvalidArgument, "the JSON is nested more than {} levels deep", kMaxNesting);
      }
    } else if (c == ']' || c == '}') {
      --depth;
    }
    if (values > max_values)
      throw Error(Code::InvalidArgument, "the JSON has more than {} values; send it in parts", max_values);
  }
}

void emit(YAML::Emitter& out, const Json& value) {
  if (value.is_structured()) {
    if (value.empty()) out << YAML::Flow;
    out << (value.is_object() ? YAML::BeginMap : YAML::BeginSeq);
    for (auto item = value.begin(); item != value.end(); ++item) {
      if (value.is_object()) out << item.key();
      emit(out, *item);
    }
    out << (value.is_object() ? YAML::EndMap : YAML::EndSeq);
  } else if (value.is_null()) {
    out << YAML::Null;
  } else {
    out << (value.is_string() ? value.get<std::string>() : dump_json(value));
  }
}

}  // namespace

Json parse_json(std::string_view text, std::size_t max_values) {
  check_size(text, max_values);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    // The library's message begins with its own ID, and quotes the input, which may be a password.
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);
    throw Error(Code::InvalidArgument, "not valid JSON: {}", cause.substr(0, cause.find("; last read")));
  }
}

std::string dump_json(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string dump_yaml(const Json& value) {
  YAML::Emitter out;
  emit(out, value);
  return out.c_str();
}

std::string json_string(std::string_view text) { return dump_json(Json(text)); }

}  // namespace tbhub
