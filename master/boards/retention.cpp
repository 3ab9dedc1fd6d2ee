#include "master/boards/retention.hpp"

#include "master/logs/log_tables.hpp"

namespace tbhub::master {
namespace {

constexpr std::size_t kBoardsPrunedAtOnce = 200;

}  // namespace

bool prune_boards(const Policy& policy, ConnectionPool& database, Control& control, Time before) {
  Strings dead;
  for (const BoardPtr& board : control.directory().boards()) {
    if (dead.size() < kBoardsPrunedAtOnce && policy.was_dead_before(*board, before))
      dead.push_back(board->id);
  }
  if (dead.empty()) return false;
  LogTables(database).clear(dead);
  control.call(event::Prune{dead, before});
  return true;
}

}  // namespace tbhub::master
