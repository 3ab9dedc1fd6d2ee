// What agents report, and what their coming and going means.

#include <utility>

#include "common/base/error.hpp"
#include "master/core/scheduler/step.hpp"

namespace tbhub::master::scheduler {
namespace {

using protocol::Phase;

/// An agent that is refused dials about once a second. After this long without that, it has stopped.
constexpr Duration kDialSilence = 5s;

AllocationState state_in(Phase phase) {
  if (phase == Phase::Running) return AllocationState::Running;
  return phase == Phase::Starting ? AllocationState::Starting : AllocationState::Pulling;
}

}  // namespace

Allocation* Step::find_allocation(const std::string& agent_id, const std::string& allocation_id) {
  Board* board = find_board(task_of(allocation_id));
  if (board == nullptr) return nullptr;
  for (Allocation& allocation : board->allocations) {
    if (allocation.holds_slot() && allocation.agent_id == agent_id && allocation.id() == allocation_id)
      return &allocation;
  }
  return nullptr;
}

void Step::on(event::AgentConnected& connected) {
  policy_.require_pool(connected.hello.info.pool);
  const auto [entry, is_new] = state_.agents.try_emplace(
      connected.agent_id,
      Agent{.id = connected.agent_id, .key_digest = connected.key_digest, .registered_at = now_});
  Agent& agent = entry->second;
  if (agent.key_digest != connected.key_digest) {
    throw Error(Code::PermissionDenied, "another agent has just enrolled as {}", agent.id);
  }
  agent.info = std::move(connected.hello.info);
  agent.connected = agent.reachable = true;
  agent.refused_at.reset();
  outcome_.changed_agents.insert(agent.id);

  rejoin_ranks(agent, connected.hello.allocations);
  for (const std::string& id : connected.hello.allocations) {
    if (!agent.allocation_ids.contains(id) && !agent.rank_ids.contains(id))
      outcome_.messages.emplace_back(agent.id, protocol::Release{id});
  }
  for (const std::string& id : std::set(agent.allocation_ids)) {
    Board& board = state_.boards.at(task_of(id));
    const Allocation& allocation = *find_allocation(agent.id, id);
    outcome_.touched_tasks.insert(board.id);
    const bool had_begun = allocation.state != AllocationState::Pulling;
    const bool is_gone = had_begun && !contains(connected.hello.allocations, id);
    if (allocation.active() && is_gone) {
      handle_exit(board,
                  {protocol::ExitCause::Crashed, fmt::format("agent {} came back without it", agent.id)});
    } else if (allocation.hands_over && is_gone) {
      end_handover(board);
    } else if (!(allocation.active() || allocation.hands_over) ||
               keeps_its_rights(board)) {  // the config may have changed
      instruct(board, allocation);
    }
  }
  reconsider(agent.info.pool);
  drain(agent);
}

void Step::on(const event::AgentDisconnected& disconnected) {
  const auto found = state_.agents.find(disconnected.agent_id);
  if (found == state_.agents.end() || !found->second.connected) return;
  Agent& agent = found->second;
  agent.connected = false;
  agent.disconnected_at = now_;
  state_.reminders.insert(
      {now_ + policy_.pool(agent.info.pool).agent_reconnect_wait, Reminder::Kind::AgentLost, agent.id});
  mark_unreachable(agent);
  reconsider(agent.info.pool);
}

void Step::on(const event::AgentAwaitsUpgrade& dial) {
  const auto found = state_.agents.find(dial.agent_id);
  if (found == state_.agents.end() || found->second.connected) return;
  Agent& agent = found->second;
  // Release 0.1.0 stored no instance.
  if (agent.info.instance.empty()) agent.info.instance = dial.instance;
  // A restarted agent has a new gateway, whose address only a `Hello` would tell.
  if (agent.info.instance != dial.instance) mark_unreachable(agent);
  if (std::exchange(agent.refused_at, now_)) return;
  outcome_.touched_agents.insert(agent.id);
  check_absence(agent);
}

void Step::mark_unreachable(Agent& agent) {
  if (!std::exchange(agent.reachable, false)) return;
  outcome_.changed_agents.insert(agent.id);
  for (const std::string& id : agent.allocation_ids) outcome_.touched_tasks.insert(task_of(id));
}

void Step::check_absence(Agent& agent) {
  if (agent.connected) return;
  const Duration wait = policy_.pool(agent.info.pool).agent_reconnect_wait;
  const bool is_overdue = now_ - agent.disconnected_at >= wait;
  if (agent.refused_at) {
    if (const Time due = *agent.refused_at + std::max(wait, kDialSilence); due > now_) {
      state_.reminders.insert({due, Reminder::Kind::AgentLost, agent.id});
      if (is_overdue) move_unserved_boards(agent);
      return;
    }
    agent.refused_at.reset();
    outcome_.touched_agents.insert(agent.id);
  }
  if (is_overdue) lose(agent);
}

void Step::lose(Agent& agent) {
  mark_unreachable(agent);
  lose_ranks(agent);
  for (const std::string& id : std::set(agent.allocation_ids))
    abandon(*find_allocation(agent.id, id), "was lost");
}

void Step::move_unserved_boards(const Agent& agent) {
  for (const std::string& id : std::set(agent.allocation_ids)) {
    Allocation& allocation = *find_allocation(agent.id, id);
    const bool serves = &allocation == state_.boards.at(task_of(id)).routed() && agent.can_serve(allocation);
    if (!serves) abandon(allocation, "is waiting for its upgrade");
  }
}

void Step::abandon(Allocation& allocation, const std::string& why) {
  Board& board = state_.boards.at(allocation.task_id);
  const bool wanted = allocation.active();
  if (wanted) {
    allocation.exit_reason = ExitReason::AgentLost;
    allocation.exit_message = fmt::format("agent {} {}", allocation.agent_id, why);
    log(board, protocol::LogLevel::Warning, fmt::format("Moving: {}", allocation.exit_message));
  }
  terminate(board, allocation);
  if (wanted) allocate(board, {});
}

Agent& Step::agent_for_user(const std::string& id) {
  const auto found = state_.agents.find(id);
  if (found == state_.agents.end()) throw Error(Code::NotFound, "there is no agent {}", quote(id));
  return found->second;
}

void Step::on(const event::ForgetAgent& forget) {
  Agent& agent = agent_for_user(forget.agent_id);
  if (agent.connected)
    throw Error(Code::FailedPrecondition, "agent {} is connected; stop it first", agent.id);
  if (agent.awaits_upgrade()) {
    throw Error(Code::FailedPrecondition,
                "agent {} is waiting for its upgrade; stop it, and try again after agent_reconnect_wait",
                agent.id);
  }
  lose(agent);
  state_.agents.erase(forget.agent_id);
  outcome_.changed_agents.insert(forget.agent_id);
}

void Step::on(const event::SetAgentEnabled& change) {
  Agent& agent = agent_for_user(change.agent_id);
  agent.enabled = change.enabled;
  agent.draining = !change.enabled && change.drain;
  outcome_.changed_agents.insert(agent.id);
  reconsider(agent.info.pool);
  drain(agent);
  if (agent.enabled || agent.draining) return;
  for (const std::string& id : agent.allocation_ids) {
    Board& board = state_.boards.at(task_of(id));
    const Allocation& allocation = *find_allocation(agent.id, id);
    if (allocation.hands_over) end_handover(board);
    if (allocation.active())
      end_board(board, ExitReason::Idle, fmt::format("agent {} was disabled", agent.id));
  }
}

void Step::on(const event::FromAgent<protocol::Report>& report) {
  const protocol::Report& message = report.message;
  if (Allocation* rank = find_rank(report.agent_id, message.allocation_id))
    return hear_of_rank(*rank, message);
  Allocation* allocation = find_allocation(report.agent_id, message.allocation_id);
  if (allocation == nullptr) {
    outcome_.messages.emplace_back(report.agent_id, protocol::Release{message.allocation_id});
    return;
  }
  Board& board = state_.boards.at(allocation->task_id);
  if (message.phase == Phase::Exited) {
    if (allocation->active()) {
      handle_exit(board, message.exit);
    } else {
      terminate(board, *allocation);
    }
  } else if (state_in(message.phase) > allocation->state) {
    allocation->state = state_in(message.phase);
    outcome_.changed_tasks.insert(board.id);
    if (allocation->state == AllocationState::Running) {
      allocation->ready_at = board.watched_since = now_;
      allocation->gateway = message.gateway;
      const Milestone::Kind again = allocation->is_wake ? Milestone::Kind::Woken : Milestone::Kind::Restarted;
      outcome_.milestones.push_back(
          {allocation->number == 1 ? Milestone::Kind::Launched : again, now_ - allocation->queued_at});
      log(board, protocol::LogLevel::Info, "Ready");
      end_handover(board);
      watch(board);
    }
  }
}

void Step::on(event::FromAgent<protocol::SourcesReport>& report) {
  const Allocation* allocation = find_allocation(report.agent_id, report.message.allocation_id);
  if (allocation == nullptr || !allocation->active()) return;
  state_.boards.at(allocation->task_id).source_statuses = std::move(report.message.sources);
  outcome_.touched_tasks.insert(allocation->task_id);
}

void Step::on(const event::Logged& logged) {
  for (const event::LoggedLines& lines : logged.lines) {
    number_lines(lines);
    outcome_.messages.emplace_back(lines.agent_id,
                                   protocol::LogsStored{lines.allocation_id, lines.offset + lines.count});
  }
}

void Step::number_lines(const event::LoggedLines& lines) {
  Allocation* allocation = find_allocation(lines.agent_id, lines.allocation_id);
  if (allocation == nullptr) allocation = find_rank(lines.agent_id, lines.allocation_id);
  const std::int64_t end = lines.offset + lines.count;
  if (allocation == nullptr || lines.batch == 0 || end <= allocation->logs_received) return;
  Task* job = find_job(allocation->task_id);
  Task& task = job == nullptr ? state_.boards.at(allocation->task_id) : *job;
  const std::int64_t count = std::min(lines.count, end - std::exchange(allocation->logs_received, end));
  task.log_count += count;
  outcome_.logs.push_back({task.id,
                           task.log_count,
                           allocation->number,
                           lines.agent_id,
                           {.time_us = lines.time_us},
                           lines.batch,
                           count});
  outcome_.logged_tasks.insert(task.id);
}

}  // namespace tbhub::master::scheduler
