#include "master/core/scheduler/agents.hpp"

#include <utility>

#include "master/core/scheduler/board_draining.hpp"
#include "master/core/scheduler/board_lifecycle.hpp"
#include "master/core/scheduler/board_reports.hpp"
#include "master/core/scheduler/handlers.hpp"
#include "master/core/scheduler/job_lifecycle.hpp"

namespace tbhub::master::scheduler {
namespace {

/// An agent that is refused dials about once a second. After this long without a dial, it has stopped.
constexpr Duration kDialSilence = 5s;

Agent& requested_agent(Step& step, const std::string& id) {
  const auto found = step.state.agents.find(id);
  if (found == step.state.agents.end()) throw Error(Code::NotFound, "there is no agent {}", quote(id));
  return found->second;
}

void mark_unreachable(Step& step, Agent& agent) {
  if (!std::exchange(agent.reachable, false)) return;
  step.outcome.changed_agents.insert(agent.id);
  for (const std::string& id : agent.board_allocation_ids) step.outcome.touched_tasks.insert(task_of(id));
}

void give_up_on(Step& step, Agent& agent) {
  mark_unreachable(step, agent);
  abandon_ranks(step, agent);
  for (const std::string& id : std::set(agent.board_allocation_ids)) {
    const Placed placed = step.placed_on(agent, id);
    abandon_allocation(step, *placed.board, *placed.allocation, "was lost");
  }
}

/// A board loses nothing by a move, so only the boards that viewers can reach wait for their agent's upgrade.
void move_unserved_boards(Step& step, const Agent& agent) {
  for (const std::string& id : std::set(agent.board_allocation_ids)) {
    const Placed placed = step.placed_on(agent, id);
    const bool serves = placed.allocation == placed.board->routed() && agent.can_serve(*placed.allocation);
    if (!serves) abandon_allocation(step, *placed.board, *placed.allocation, "is waiting for its upgrade");
  }
}

}  // namespace

void check_absence(Step& step, Agent& agent) {
  if (agent.connected) return;
  const Duration wait = step.policy.pool(agent.info.pool).agent_reconnect_wait;
  const bool is_overdue = step.now - agent.disconnected_at >= wait;
  if (agent.refused_at) {
    if (const Time due = *agent.refused_at + std::max(wait, kDialSilence); due > step.now) {
      step.remind(due, Reminder::Kind::AgentLost, agent.id);
      if (is_overdue) move_unserved_boards(step, agent);
      return;
    }
    agent.refused_at.reset();
    step.outcome.touched_agents.insert(agent.id);
  }
  if (is_overdue) give_up_on(step, agent);
}

void handle(Step& step, event::AgentConnected& connected) {
  step.policy.require_pool(connected.hello.info.pool);
  const auto [entry, is_new] = step.state.agents.try_emplace(
      connected.agent_id,
      Agent{.id = connected.agent_id, .key_digest = connected.key_digest, .registered_at = step.now});
  Agent& agent = entry->second;
  if (agent.key_digest != connected.key_digest) {
    throw Error(Code::PermissionDenied, "another agent has just enrolled as {}", agent.id);
  }
  agent.info = std::move(connected.hello.info);
  agent.connected = agent.reachable = true;
  agent.refused_at.reset();
  step.outcome.changed_agents.insert(agent.id);

  rejoin_ranks(step, agent, connected.hello.allocations);
  for (const std::string& id : connected.hello.allocations) {
    if (!agent.board_allocation_ids.contains(id) && !agent.rank_ids.contains(id))
      step.send(agent.id, protocol::Release{id});
  }
  rejoin_boards(step, agent, connected.hello.allocations);
  step.revisit_queues(agent.info.pool);
  drain(step, agent);
}

void handle(Step& step, const event::AgentDisconnected& disconnected) {
  const auto found = step.state.agents.find(disconnected.agent_id);
  if (found == step.state.agents.end() || !found->second.connected) return;
  Agent& agent = found->second;
  agent.connected = false;
  agent.disconnected_at = step.now;
  step.remind(step.now + step.policy.pool(agent.info.pool).agent_reconnect_wait, Reminder::Kind::AgentLost,
              agent.id);
  mark_unreachable(step, agent);
  step.revisit_queues(agent.info.pool);
}

void handle(Step& step, const event::AgentAwaitsUpgrade& dial) {
  const auto found = step.state.agents.find(dial.agent_id);
  if (found == step.state.agents.end() || found->second.connected) return;
  Agent& agent = found->second;
  // Release 0.1.0 stored no instance.
  if (agent.info.instance.empty()) agent.info.instance = dial.instance;
  // A restarted agent has a new gateway, whose address only a `Hello` would tell.
  if (agent.info.instance != dial.instance) mark_unreachable(step, agent);
  if (std::exchange(agent.refused_at, step.now)) return;
  step.outcome.touched_agents.insert(agent.id);
  check_absence(step, agent);
}

void handle(Step& step, const event::ForgetAgent& forget) {
  Agent& agent = requested_agent(step, forget.agent_id);
  if (agent.connected)
    throw Error(Code::FailedPrecondition, "agent {} is connected; stop it first", agent.id);
  if (agent.awaits_upgrade()) {
    throw Error(Code::FailedPrecondition,
                "agent {} is waiting for its upgrade; stop it, and try again after agent_reconnect_wait",
                agent.id);
  }
  give_up_on(step, agent);
  step.state.agents.erase(forget.agent_id);
  step.outcome.changed_agents.insert(forget.agent_id);
}

void handle(Step& step, const event::SetAgentEnabled& change) {
  Agent& agent = requested_agent(step, change.agent_id);
  agent.enabled = change.enabled;
  agent.draining = !change.enabled && change.drain;
  step.outcome.changed_agents.insert(agent.id);
  step.revisit_queues(agent.info.pool);
  drain(step, agent);
  if (agent.enabled || agent.draining) return;
  for (const std::string& id : agent.board_allocation_ids) {
    const Placed placed = step.placed_on(agent, id);
    if (placed.allocation->hands_over) end_handover(step, *placed.board);
    if (placed.allocation->active())
      end_board(step, *placed.board, ExitReason::Idle, fmt::format("agent {} was disabled", agent.id));
  }
}

void handle(Step& step, const event::FromAgent<protocol::Report>& report) {
  const Placed placed = step.find_placed(report.agent_id, report.message.allocation_id);
  if (placed.board != nullptr) {
    handle_report(step, *placed.board, *placed.allocation, report.message);
  } else if (placed.job != nullptr) {
    handle_report(step, *placed.job, *placed.allocation, report.message);
  } else {
    step.send(report.agent_id, protocol::Release{report.message.allocation_id});
  }
}

}  // namespace tbhub::master::scheduler
