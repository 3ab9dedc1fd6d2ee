#include "master/core/scheduler/scheduler.hpp"

#include <utility>

#include "master/core/scheduler/board_fit.hpp"
#include "master/core/scheduler/board_placement.hpp"
#include "master/core/scheduler/handlers.hpp"
#include "master/core/scheduler/job_placement.hpp"

namespace tbhub::master::scheduler {
namespace {

template <class BoardOrJob>
void update_wait_reason(Step& step, BoardOrJob& task) {
  std::string reason = wait_reason(step.state, task);
  if (reason == task.wait_reason) return;
  step.log(task, protocol::LogLevel::Info, "Queued: " + reason);
  task.wait_reason = std::move(reason);
}

/// Places what the event has queued or made room for, and says why the rest waits.
void place_queued(Step& step) {
  // Boards go first: they are small, and somebody is waiting to look at them.
  for (const std::string& pool : std::exchange(step.pools_to_place, {})) {
    place_boards(step, pool);
    place_jobs(step, pool);
  }
  for (const std::string& id : step.tasks_to_explain) {
    if (Board* board = step.find_board(id)) {
      update_wait_reason(step, *board);
    } else {
      update_wait_reason(step, step.state.jobs.at(id));
    }
  }
}

}  // namespace

Receipt apply(State& state, event::Event event, Time now, Outcome& outcome) {
  Step step(state, now, outcome);
  std::visit([&step](auto& body) { handle(step, body); }, event);
  place_queued(step);
  return step.receipt;
}

Time next_due(const State& state) {
  return state.reminders.empty() ? Time::max() : state.reminders.begin()->due;
}

Strings idle_candidates(const State& state, Time now) {
  Strings ids;
  for (const Reminder& reminder : state.reminders) {
    if (reminder.due > now) break;
    if (reminder.kind == Reminder::Kind::Idle) ids.push_back(reminder.id);
  }
  return ids;
}

Changes changes_of(const State& state, const Outcome& outcome) {
  Changes changes;
  for (const std::string& id : outcome.changed_tasks) {
    if (const auto found = state.boards.find(id); found != state.boards.end()) {
      changes.boards.push_back(&found->second);
    } else if (const auto job = state.jobs.find(id); job != state.jobs.end()) {
      changes.jobs.push_back(&job->second);
    } else {
      changes.deleted_tasks.push_back(id);
    }
  }
  for (const std::string& id : outcome.logged_tasks) {
    if (outcome.changed_tasks.contains(id)) continue;
    const auto board = state.boards.find(id);
    changes.logged.push_back(board == state.boards.end() ? static_cast<const Task*>(&state.jobs.at(id))
                                                         : &board->second);
  }
  for (const std::string& id : outcome.changed_agents) {
    if (const auto found = state.agents.find(id); found != state.agents.end()) {
      changes.agents.push_back(&found->second);
    } else {
      changes.deleted_agents.push_back(id);
    }
  }
  const auto has_task = [&state](const auto& row) {
    return state.boards.contains(row.task_id) || state.jobs.contains(row.task_id);
  };
  std::ranges::copy_if(outcome.retired, std::back_inserter(changes.retired), has_task);
  std::ranges::copy_if(outcome.logs, std::back_inserter(changes.logs), has_task);
  return changes;
}

}  // namespace tbhub::master::scheduler
