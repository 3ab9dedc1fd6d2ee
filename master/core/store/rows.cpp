#include "master/core/store/rows.hpp"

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
  std::string text = dump_json(numbers);
  text.front() = '{';
  text.back() = '}';
  return text;
}

std::string array_parameter(const Strings& names) {
  return names.empty() ? "{}" : "{\"" + join(names, "\",\"") + "\"}";
}

Json series_column(const AllSeries& all) {
  Json column = Json::object();
  for (const auto& [tag, series] : all) {
    column[tag] = {{"run_id", series.run_id},         {"first_step", series.first_step},
                   {"last_step", series.last_step},   {"last_value", number_json(series.last_value)},
                   {"chunk_step", series.chunk_step}, {"chunk_size", series.chunk_size},
                   {"group", series.group},           {"name", series.name}};
  }
  return column;
}

AllSeries read_series(const Json& column) {
  AllSeries all;
  for (auto entry = column.begin(); entry != column.end(); ++entry) {
    const Json& series = *entry;
    all[entry.key()] = {series["run_id"],          series["first_step"],
                        series["last_step"],       json_number(series["last_value"]).value_or(0),
                        series["chunk_step"],      series["chunk_size"],
                        series.value("group", ""), series.value("name", "")};
  }
  return all;
}

Json resumes_column(const std::vector<Resume>& resumes) {
  Json column = Json::array();
  for (const Resume& resume : resumes) column.push_back({resume.step, resume.time_us});
  return column;
}

std::vector<Resume> read_resumes(const Json& column) {
  std::vector<Resume> resumes;
  for (const Json& resume : column) resumes.push_back({resume[0], resume[1]});
  return resumes;
}

}  // namespace tbhub::master
