#include "master/store/rows.hpp"

#include <nlohmann/json.hpp>

#include "common/base/error.hpp"

namespace tbhub::master {
namespace {

void blank_nuls(Json& value) {
  if (value.is_string()) std::ranges::replace(value.get_ref<std::string&>(), '\0', ' ');
  if (!value.is_structured()) return;
  for (Json& child : value) blank_nuls(child);
}

}  // namespace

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

}  // namespace tbhub::master
