#include <nlohmann/json.hpp>

#include "master/boards/routes.hpp"
#include "master/boards/views.hpp"
#include "master/http/replies.hpp"

namespace tbhub::master {
namespace {

constexpr std::size_t kMaxSearchWords = 20;

bool has_status(const Board& board, const Policy& policy, std::string_view status) {
  if (status == "live") return board.exit_reason == ExitReason::None;
  if (status == "queued") return board.current().state == AllocationState::Queued;
  if (status == "asleep") return policy.is_asleep(board);
  if (status == "failed") return is_failure(board.exit_reason);
  return status.empty() || (board.exit_reason != ExitReason::None && !policy.is_asleep(board));
}

bool mentions(const Board& board, const std::vector<std::string_view>& words) {
  if (words.empty()) return true;
  std::string text = fmt::format("{} {} {} {}", board.id, board.name, board.owner_name, board.description());
  for (const Source& source : board.sources) text += fmt::format(" {} {}", source.name, source.full_uri());
  text = lower(text);
  return std::ranges::all_of(words,
                             [&text](std::string_view word) { return text.find(word) != std::string::npos; });
}

bool is_newer(const BoardPtr& a, const BoardPtr& b) {
  return std::tie(a->created_at, a->id) > std::tie(b->created_at, b->id);
}

bool is_ahead(const BoardPtr& a, const BoardPtr& b) {
  return std::tie(a->config.priority, a->current().queued_at, a->id) <
         std::tie(b->config.priority, b->current().queued_at, b->id);
}

http::Response list_boards(const Call& call) {
  const http::Query query = call.query();
  const Strings users = query.all("users");
  const std::int64_t workspace = query.count("workspaceId");
  const std::string agent = query.get("agentId");
  const std::string status = lower(query.get("status"));
  if (!contains(Strings{"", "live", "queued", "asleep", "ended", "failed"}, status))
    throw Error(Code::InvalidArgument, "status: expected live, queued, asleep, ended or failed, not {}",
                quote(status));
  const std::string search = lower(query.get("search"));
  const std::vector<std::string_view> words = split(search, ' ');
  if (words.size() > kMaxSearchWords)
    throw Error(Code::InvalidArgument, "search: give up to {} words", kMaxSearchWords);

  std::vector<BoardPtr> boards = call.visible_boards();
  std::erase_if(boards, [&](const BoardPtr& board) {
    return (workspace != 0 && workspace != board->workspace_id) ||
           (!users.empty() && !contains(users, board->owner_name)) ||
           (!agent.empty() && (board->at_rest() || agent != board->current().agent_id)) ||
           !has_status(*board, call.policy(), status) || !mentions(*board, words);
  });
  const Page page(query, boards.size());
  std::ranges::partial_sort(boards, boards.begin() + static_cast<std::ptrdiff_t>(page.end),
                            status == "queued" ? is_ahead : is_newer);
  return list_reply(
      "tensorboards", page, [&](std::size_t index) { return board_object(call, *boards[index]); },
      Json::object());
}

}  // namespace

RouteTable<BoardServices> board_list_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"GET", "/api/v1/tensorboards", User, Live, Retry}, list_boards},
  };
}

}  // namespace tbhub::master
