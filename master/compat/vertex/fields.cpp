#include "master/compat/vertex/fields.hpp"

#include <nlohmann/json.hpp>

#include "master/config/values.hpp"

namespace tbhub::master::vertex {
namespace {

bool is_default(const Json& value) {
  if (value.is_structured()) return std::ranges::all_of(value, is_default);
  return value.is_null() || value == Json(false) || value == Json(0) ||
         (value.is_string() && value.get_ref<const std::string&>().empty());
}

}  // namespace

void allow_fields(const Setting& message, const std::vector<std::string_view>& keys,
                  const std::vector<UnsupportedField>& unsupported) {
  std::vector<std::string_view> others{"name",      "state",   "error",      "etag",         "createTime",
                                       "startTime", "endTime", "updateTime", "satisfiesPzs", "satisfiesPzi"};
  for (const auto& [key, feature] : unsupported) {
    others.push_back(key);
    if (message.is_map() && message[key].present() && !is_default(message[key].to_json()))
      message[key].fail(fmt::format("tbhub has no {}; leave this out", feature));
  }
  message.allow_keys(keys, others);
}

std::string read_enum(const Setting& setting, const std::vector<std::string_view>& names) {
  std::string text = upper(trim(setting.text(names.front())));
  if (text.find_first_not_of("0123456789.") == std::string::npos) {
    const auto number = static_cast<std::size_t>(setting.integer(0, 0, 1000000));
    if (number < names.size()) text = names[number];
  }
  if (text.empty() || !contains(names, text)) {
    Strings known(names.begin() + 1, names.end());
    std::erase(known, "");
    setting.fail(fmt::format("expected one of {}, not {}", join(known, ", "), quote(setting.text())));
  }
  return text;
}

Strings read_label_map(const Setting& map) {
  const Json object = read_object(map);
  Json pairs = Json::array();
  for (auto label = object.begin(); label != object.end(); ++label) {
    if (label->is_structured() || contains(label.key(), '='))
      map.fail("expected plain keys with text for values");
    pairs.push_back(label.key() + "=" + (label->is_string() ? label->get<std::string>() : dump_json(*label)));
  }
  return read_labels(Setting::from_json({{"labels", pairs}})["labels"]);
}

Json label_map(const Strings& labels) {
  Json map = Json::object();
  for (const std::string& label : labels) {
    const std::size_t equals = std::min(label.find('='), label.size());
    map[label.substr(0, equals)] = label.substr(std::min(equals + 1, label.size()));
  }
  return map;
}

}  // namespace tbhub::master::vertex
