#include "master/core/scheduler/scheduler.hpp"

#include "master/core/scheduler/step.hpp"

namespace tbhub::master::scheduler {

State restore(Policy policy, OrganisationPtr organisation, std::vector<Board> boards,
              std::vector<Agent> agents, Time now, std::vector<Job> jobs) {
  State state{.policy = std::move(policy), .organisation = std::move(organisation)};
  for (Agent& agent : agents) {
    agent.connected = false;
    agent.disconnected_at = now;
    const Duration wait = state.policy.pool(agent.info.pool).agent_reconnect_wait;
    state.reminders.insert({now + wait, Reminder::Kind::AgentLost, agent.id});
    state.agents.emplace(agent.id, std::move(agent));
  }
  Outcome unused;
  Step step(state, now, unused);
  for (Board& board : boards) step.index(state.boards.emplace(board.id, std::move(board)).first->second);
  for (Job& job : jobs) step.index(state.jobs.emplace(job.id, std::move(job)).first->second);
  return state;
}

Receipt apply(State& state, event::Event event, Time now, Outcome& outcome) {
  Step step(state, now, outcome);
  std::visit([&step](auto& body) { step.on(body); }, event);
  step.place_waiting();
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
