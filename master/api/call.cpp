#include "master/api/call.hpp"

#include <nlohmann/json.hpp>

#include "master/core/store/audit_store.hpp"

namespace tbhub::master::api {
namespace {

constexpr std::size_t kMaxYamlBytes = 256 * kKiB;
constexpr std::int64_t kDefaultPageSize = 1000;

}  // namespace

Setting Call::body() const {
  return Setting::from_json(trim(request.body).empty() ? Json() : parse_json(request.body, kMaxSentValues));
}

std::vector<BoardPtr> Call::visible_boards() const {
  std::vector<BoardPtr> boards = directory().boards();
  std::erase_if(boards, [this](const BoardPtr& board) { return caller.role_on(*board) == Role::None; });
  return boards;
}

BoardPtr Call::board() const {
  BoardPtr found = directory().board_for(caller, parameter);
  require_role(caller.role_on(*found), needed);
  return found;
}

void Call::audit_as(std::string_view actor, std::string_view action, std::string_view target,
                    std::string_view detail) const {
  try {
    AuditStore(master.database)
        .add({0, now(), std::string(actor), request.peer_address, std::string(action), std::string(target),
              std::string(detail)});
  } catch (const Error& error) {
    log::error("the audit trail misses {} of {} by {} at {}: {}", action, quote(target), quote(actor),
               request.peer_address, error.what());
  }
}

void require_role(Role held, Role needed) {
  if (held >= needed) return;
  throw Error(Code::PermissionDenied,
              "this takes the role {} in the workspace, and yours is {}; ask its admin", to_string(needed),
              to_string(held));
}

std::string label_of(const Task& task) { return fmt::format("{} ({})", task.name, task.id); }

Setting map_or_yaml(const Setting& config) {
  if (config.is_map() || !config.present()) return config;
  // yaml-cpp scans a whole list in brackets before it parses any, at over 200 times its size.
  const std::string text = config.text();
  if (text.size() > kMaxYamlBytes)
    config.fail(fmt::format("as YAML it takes up to {}; send it as a JSON map", format_size(kMaxYamlBytes)));
  return Setting::from_yaml(text, "config");
}

http::Response reply(const Json& body) { return http::json_response(dump_json(body) + "\n"); }

http::Response empty_reply() { return reply(Json::object()); }

http::Response list_reply(std::string_view name, const Page& page,
                          const std::function<Json(std::size_t index)>& item, Json rest) {
  rest["pagination"] = page.pagination();
  std::string text = dump_json(rest);
  text.back() = ',';
  text += json_string(name) + ":[";
  for (std::size_t i = page.begin; i < page.end; ++i)
    text.append(i == page.begin ? "" : ",").append(dump_json(item(i)));
  text += "]}\n";
  return http::json_response(std::move(text));
}

std::int64_t Page::size_in(const http::Query& query) {
  return query.get("limit").empty() && !query.get("offset").empty() ? kDefaultPageSize : query.count("limit");
}

Page::Page(const http::Query& query, std::size_t count)
    : begin(std::min(static_cast<std::size_t>(query.count("offset")), count)), end(count), total(count) {
  const auto limit = static_cast<std::size_t>(size_in(query));
  if (limit > 0) end = begin + std::min(limit, count - begin);
}

Json Page::pagination() const { return {{"startIndex", begin}, {"endIndex", end}, {"total", total}}; }

}  // namespace tbhub::master::api
