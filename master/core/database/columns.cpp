#include "master/core/database/columns.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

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

std::string insert_statement(std::string_view table, const Strings& columns) {
  return fmt::format(
      "INSERT INTO {0} ({1}) SELECT {1} FROM jsonb_populate_record(NULL::{0}, $1) RETURNING id", table,
      join(columns, ", "));
}

std::string update_statement(std::string_view table, const Strings& columns) {
  return fmt::format("UPDATE {0} SET ({1}) = (SELECT {1} FROM jsonb_populate_record(NULL::{0}, $1))", table,
                     join(columns, ", "));
}

}  // namespace tbhub::master
