#include "master/core/scheduler/board_identity.hpp"

#include "master/core/model/fingerprint.hpp"

namespace tbhub::master::scheduler {

Board* find_same_board(const Step& step, const Board& wanted) {
  const auto preference = [&wanted](const Board& board) {
    const bool has_description = board.config.description == wanted.config.description;
    return std::tuple(equal_ignoring_case(board.name, wanted.name),
                      has_description && !wanted.config.description.empty(),
                      board.exit_reason == ExitReason::None, has_description, board.created_at);
  };
  Board* same = nullptr;
  for (auto [entry, end] = step.state.boards_by_fingerprint.equal_range(wanted.fingerprint); entry != end;
       ++entry) {
    Board& candidate = step.state.boards.at(entry->second);
    if (same == nullptr || preference(candidate) > preference(*same)) same = &candidate;
  }
  return same;
}

void forget_fingerprint(Step& step, const Board& board) {
  const auto [first, end] = step.state.boards_by_fingerprint.equal_range(board.fingerprint);
  step.state.boards_by_fingerprint.erase(
      std::find_if(first, end, [&](const auto& entry) { return entry.second == board.id; }));
}

void replace_sources(Step& step, Board& board, std::vector<Source> sources) {
  forget_fingerprint(step, board);
  board.sources = std::move(sources);
  board.fingerprint = fingerprint_of(board);
  step.state.boards_by_fingerprint.emplace(board.fingerprint, board.id);
}

void require_unused_name(const Step& step, const Board& board, const std::string& name) {
  for (const auto& [id, other] : step.state.boards) {
    if (other.owner_id != board.owner_id || id == board.id || !equal_ignoring_case(other.name, name))
      continue;
    with_field("name", [&] {
      throw Error(Code::AlreadyExists,
                  "{} has another board named {}; choose a different name, or rename or delete that board",
                  board.owner_name, quote(name));
    });
  }
}

void set_name(Step& step, Board& board, const std::string& name, const std::string& by) {
  if (board.name == name) return;
  step.receipt.former_name = std::exchange(board.name, name);
  step.log(board, protocol::LogLevel::Info,
           fmt::format("Renamed from {} to {} by {}", quote(step.receipt.former_name), quote(name), by));
}

void set_description(Step& step, Board& board, const std::string& description) {
  if (std::exchange(board.config.description, description) != description)
    step.outcome.changed_tasks.insert(board.id);
}

}  // namespace tbhub::master::scheduler
