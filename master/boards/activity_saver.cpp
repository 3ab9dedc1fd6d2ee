#include "master/boards/activity_saver.hpp"

#include "common/base/log.hpp"
#include "common/base/pause.hpp"
#include "common/base/thread.hpp"
#include "master/core/tables/task_history.hpp"

namespace tbhub::master {
namespace {

constexpr Duration kActivitySaveInterval = 15s;

void save_activity(TaskHistory& history, const Directory& directory, Time since) {
  event::Activity used;
  for (const BoardPtr& board : directory.boards()) {
    if (const Time time = *board->activity; time >= since) used.emplace_back(board->id, time);
  }
  history.save_activity(used);
}

void load_activity(TaskHistory& history, const Directory& directory) {
  Strings running;
  for (const BoardPtr& board : directory.boards()) {
    if (board->routed() != nullptr) running.push_back(board->id);
  }
  for (const auto& [id, time] : history.activity(running)) {
    if (const BoardPtr board = directory.board(id); board && time > board->activity->load())
      *board->activity = std::min(time, now());
  }
}

}  // namespace

std::jthread start_activity_saver(ConnectionPool& database, const Control& control) {
  return start_loop("the activity saver", [&database, &control](const std::stop_token& stop) {
    TaskHistory history(database);
    Time saved_at = now();
    for (bool goes_on = true; goes_on;) {
      goes_on = pause(stop, kActivitySaveInterval);
      const Time began = now();
      try {
        save_activity(history, control.directory(), saved_at);
        saved_at = began;
        if (goes_on && control.leader_state().epoch() == 0) load_activity(history, control.directory());
      } catch (const Error& error) {
        log::debug("boards' activity is saved later: {}", error.what());
      }
    }
  });
}

}  // namespace tbhub::master
