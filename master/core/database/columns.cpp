#include "master/core/database/columns.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/base/error.hpp"

namespace tbhub::master {
namespace {

void blank_nuls(Json& value) {
  if (value.is_string()) std::ranges::replace(value.get_ref<std::string&>(), '\0', ' ');
  if (!value.is_structured()) return;
  for (Json& child : value) blank_nuls(child);
  if (!value.is_object()) return;
  auto& members = value.get_ref<Json::object_t&>();
  for (auto member = members.begin(); member != members.end();) {
    if (member->first.find('\0') == std::string::npos) {
      ++member;
      continue;
    }
    auto node = members.extract(member++);
    std::ranges::replace(node.key(), '\0', ' ');
    members.insert(std::move(node));
  }
}

}  // namespace

std::string text_or_empty(const Json& column) { return column.is_null() ? "" : column.get<std::string>(); }

Json time_column(const std::optional<Time>& time) { return time ? Json(format_time(*time)) : Json(); }

Time read_time(const Json& column) {
  const std::optional<Time> time = parse_time(column.get_ref<const std::string&>());
  if (!time) throw Error(Code::Internal, "the database holds the unreadable time {}", dump_json(column));
  return *time;
}

std::optional<Time> read_optional_time(const Json& column) {
  if (column.is_null()) return std::nullopt;
  return read_time(column);
}

std::string parameter(Json value) {
  blank_nuls(value);
  return dump_json(value);
}

std::string array_parameter(const std::vector<int>& numbers) {
  return fmt::format("{{{}}}", fmt::join(numbers, ","));
}

std::string array_parameter(const Strings& names) {
  return names.empty() ? "{}" : "{\"" + join(names, "\",\"") + "\"}";
}

}  // namespace tbhub::master
