#include "master/http/replies.hpp"

#include <nlohmann/json.hpp>

#include "common/base/check.hpp"

namespace tbhub::master {

http::Response reply(const Json& body) { return http::json_response(dump_json(body) + "\n"); }

http::Response empty_reply() { return reply(Json::object()); }

Json time_or_null(const std::optional<Time>& time) { return time ? Json(format_time(*time)) : Json(); }

std::string state_name(AllocationState state) { return fmt::format("STATE_{}", to_string(state)); }

std::string open_member(const Json& object, std::string_view name) {
  CHECK(object.is_object() && !object.empty());
  std::string text = dump_json(object);
  text.back() = ',';
  return text + json_string(name) + ":";
}

http::Response list_reply(std::string_view name, const Page& page,
                          const std::function<Json(std::size_t index)>& item, Json rest) {
  rest["pagination"] = page.pagination();
  std::string text = open_member(rest, name) + "[";
  for (std::size_t i = page.begin; i < page.end; ++i)
    text.append(i == page.begin ? "" : ",").append(dump_json(item(i)));
  text += "]}\n";
  return http::json_response(std::move(text));
}

}  // namespace tbhub::master
