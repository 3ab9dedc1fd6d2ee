#include "master/compat/vertex/replies.hpp"

#include <nlohmann/json.hpp>

#include "common/base/error.hpp"
#include "common/base/setting.hpp"

namespace tbhub::master::vertex {
namespace {

constexpr std::int64_t kDefaultListSize = 100;
constexpr std::int64_t kLargestPageSize = 1000;
constexpr std::size_t kMaxComparisons = 32;

struct Comparison {
  Json::json_pointer field;
  std::string relation;
  std::string value;

  [[nodiscard]] bool holds_for(const Json& resource) const {
    if (!resource.contains(field)) return relation == "!=" || (relation == "=" && value == "false");
    const Json& found = resource.at(field);
    const std::string text = found.is_string() ? found.get<std::string>() : dump_json(found);
    if (relation == ":") return value == "*" || text.find(value) != std::string::npos;
    const std::optional<Time> time = field.back().ends_with("Time") ? parse_time(value) : std::nullopt;
    const std::strong_ordering order = time ? parse_time(text).value_or(Time()) <=> *time : text <=> value;
    if (order == std::strong_ordering::equal) return relation.ends_with('=') && relation != "!=";
    return relation == "!=" || relation.starts_with(order == std::strong_ordering::less ? '<' : '>');
  }
};

Json::json_pointer field_named(std::string_view name, std::string_view parameter) {
  if (name.starts_with("labels."))
    return Json::json_pointer("/labels") / std::string(name.substr(name.find('.') + 1));
  for (const char* key : {"name", "displayName", "state", "isDefault", "createTime", "updateTime", "endTime",
                          "trainingTaskDefinition"}) {
    if (Setting::same_key(name, key)) return Json::json_pointer() / key;
  }
  throw Error(Code::InvalidArgument,
              "{}: tbhub cannot go by {}; use display_name, state, is_default, create_time, update_time, "
              "end_time or labels.KEY",
              parameter, quote(name));
}

/// Reads comparisons with `AND` between them.
std::vector<Comparison> read_filter(std::string_view text) {
  const Error unreadable(
      Code::InvalidArgument,
      R"(filter: expected up to {} comparisons with AND between them, such as display_name="a" AND labels.team=b, not {})",
      kMaxComparisons, quote(text));
  std::vector<Comparison> comparisons;
  for (text = trim(text); !text.empty(); text = trim(text)) {
    if (!comparisons.empty() && text.starts_with("AND ")) text = trim(text.substr(4));
    const std::size_t sign = text.find_first_of("=!<>:");
    if (sign == std::string_view::npos || comparisons.size() == kMaxComparisons) throw Error(unreadable);
    Comparison& comparison = comparisons.emplace_back(
        Comparison{field_named(trim(text.substr(0, sign)), "filter"),
                   std::string(text.substr(sign, text.substr(sign + 1).starts_with('=') ? 2 : 1))});
    text = trim(text.substr(sign + comparison.relation.size()));
    const bool is_quoted = text.starts_with('"');
    const std::size_t end = is_quoted ? text.find('"', 1) : std::min(text.find(' '), text.size());
    if (end == std::string_view::npos || end == 0 || comparison.relation == "!") throw Error(unreadable);
    comparison.value = is_quoted ? text.substr(1, end - 1) : text.substr(0, end);
    text.remove_prefix(is_quoted ? end + 1 : end);
  }
  return comparisons;
}

void sort_by(std::vector<Json>& resources, const std::string& order) {
  const std::vector<std::string_view> words = split(order, ' ');
  if (words.empty()) return;
  const Json::json_pointer field = field_named(words.front(), "orderBy");
  std::ranges::stable_sort(resources, {}, [&field](const Json& one) {
    return one.contains(field) ? dump_json(one.at(field)) : "";
  });
  if (lower(words.back()) == "desc") std::ranges::reverse(resources);
}

}  // namespace

std::string parent_in(std::string_view path) {
  const std::vector<std::string_view> parts = split(path, '/');
  std::string parent = fmt::format("projects/{}/locations/{}", parts.at(2), parts.at(4));
  if (parent.size() > 200 || printable(parent) != parent)
    throw Error(Code::InvalidArgument, "{} is no project and location", quote(parent));
  return parent;
}

Json page_of(const std::string& key, std::vector<Json> resources, const http::Query& query) {
  for (const Comparison& comparison : read_filter(query.get("filter")))
    std::erase_if(resources, [&comparison](const Json& resource) { return !comparison.holds_for(resource); });
  sort_by(resources, query.get("orderBy"));
  const std::int64_t size =
      query.count("pageSize") == 0 ? kDefaultListSize : std::min(query.count("pageSize"), kLargestPageSize);
  const std::int64_t begin = std::min<std::int64_t>(query.count("pageToken"), std::ssize(resources));
  const std::int64_t end = std::min<std::int64_t>(begin + size, std::ssize(resources));
  Json page{{key, std::vector(resources.begin() + begin, resources.begin() + end)}};
  if (end < std::ssize(resources)) page["nextPageToken"] = std::to_string(end);
  return page;
}

Json creation_of_tensorboard(Json tensorboard) {
  const std::string name =
      fmt::format("{}/operations/{}", tensorboard.at("name").get<std::string>(), kCreation);
  tensorboard["@type"] = "type.googleapis.com/google.cloud.aiplatform.v1.Tensorboard";
  return {{"name", name}, {"done", true}, {"response", std::move(tensorboard)}};
}

Json deletion_in(const std::string& parent) {
  return {{"name", fmt::format("{}/operations/{}", parent, kDeletion)},
          {"done", true},
          {"response", {{"@type", "type.googleapis.com/google.protobuf.Empty"}}}};
}

}  // namespace tbhub::master::vertex
