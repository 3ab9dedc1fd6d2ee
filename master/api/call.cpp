#include "master/api/call.hpp"

#include <nlohmann/json.hpp>

namespace tbhub::master::api {

Setting Call::body() const {
  return Setting::from_json(trim(request.body).empty() ? Json() : parse_json(request.body));
}

std::vector<BoardPtr> Call::visible_boards() const {
  std::vector<BoardPtr> boards = directory().boards();
  std::erase_if(boards, [this](const BoardPtr& board) { return !may_access(*user, *board); });
  std::ranges::sort(boards, [](const BoardPtr& a, const BoardPtr& b) {
    return std::tie(a->created_at, a->id) > std::tie(b->created_at, b->id);
  });
  return boards;
}

std::string Call::base_url() const {
  if (!master.config.external_url.empty()) return master.config.external_url;
  const std::string_view host = request.headers.get("Host");
  return host.empty() ? "" : "http://" + std::string(host);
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
