#include "master/api/call.hpp"

#include <nlohmann/json.hpp>

#include "master/store/audit_store.hpp"

namespace tbhub::master::api {

Setting Call::body() const {
  return Setting::from_json(trim(request.body).empty() ? Json() : parse_json(request.body));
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
  return config.is_map() || !config.present() ? config : Setting::from_yaml(config.text(), "config");
}

http::Response reply(const Json& body) { return http::json_response(dump_json(body) + "\n"); }

http::Response empty_reply() { return reply(Json::object()); }

Page::Page(const http::Query& query, std::size_t count)
    : begin(std::min(static_cast<std::size_t>(query.count("offset")), count)), end(count), total(count) {
  const auto limit = static_cast<std::size_t>(query.count("limit"));
  if (limit > 0) end = begin + std::min(limit, count - begin);
}

Json Page::pagination() const { return {{"startIndex", begin}, {"endIndex", end}, {"total", total}}; }

}  // namespace tbhub::master::api
