// What holds between any two events.

#include "common/base/check.hpp"
#include "master/core/scheduler/scheduler.hpp"

namespace tbhub::master::scheduler {
namespace {

/// The ledger and the agents' reservations, as the tasks alone imply them.
struct Recount {
  Ledger ledger;
  std::map<std::string, Agent> agents;

  template <class BoardOrJob>
  void add(TaskKind kind, const BoardOrJob& task) {
    CHECK(!task.allocations.empty());
    CHECK(std::ranges::adjacent_find(task.allocations, std::greater_equal(), &Allocation::number) ==
          task.allocations.end());
    ledger.set_live(kind, task, is_live(task));
    for (const Allocation& allocation : task.allocations) {
      CHECK(allocation.task_id == task.id);
      CHECK(allocation.active() == (allocation.exit_reason == ExitReason::None));
      CHECK(allocation.ended_at.has_value() == (allocation.state == AllocationState::Terminated));
      if (!allocation.holds_slot()) continue;
      Agent& agent = agents[allocation.agent_id];
      agent.id = allocation.agent_id;
      for (const std::string& gpu : allocation.gpus) CHECK(!agent.reserved_gpus.contains(gpu));
      ledger.reserve(agent, reservation_of(task, allocation));
    }
  }
};

bool has_reminder(const State& state, Reminder::Kind kind, const std::string& id) {
  return std::ranges::any_of(state.reminders,
                             [&](const Reminder& one) { return one.kind == kind && one.id == id; });
}

void check_board(const State& state, const Board& board, Recount& recount) {
  recount.add(TaskKind::Board, board);
  CHECK(is_live(board) == board.current().active());
  CHECK(is_live(board) || board.routed() == nullptr);
  for (const Allocation& allocation : board.allocations) {
    CHECK(&allocation == &board.current() || allocation.state == AllocationState::Terminating);
    CHECK(!allocation.hands_over || allocation.state == AllocationState::Terminating);
    const bool is_routed = allocation.hands_over || allocation.state == AllocationState::Running;
    CHECK(is_routed == (&allocation == board.routed()));
  }
  if (board.current().state == AllocationState::Queued) {
    const QueuePosition position = position_of(board);
    if (state.ledger.line(position.kind, position.pool, position.line).contains(position.entry)) {
      recount.ledger.enqueue(position);
    } else {
      CHECK(has_reminder(state, Reminder::Kind::BackOff, board.id));
    }
  }
  const auto [first, end] = state.boards_by_fingerprint.equal_range(board.fingerprint);
  CHECK(std::count_if(first, end, [&](const auto& entry) { return entry.second == board.id; }) == 1);
  for (const LaunchKey& one : board.launch_keys) {
    const auto found = state.boards_by_launch_key.find(one.key);
    CHECK(found != state.boards_by_launch_key.end() && found->second == board.id);
  }
}

void check_job(const Job& job, Recount& recount) {
  recount.add(TaskKind::Job, job);
  const auto count = [&job](AllocationState state) {
    return std::ranges::count(job.allocations, state, &Allocation::state);
  };
  const std::ptrdiff_t ranks = std::ssize(job.allocations);
  CHECK(ranks == std::ssize(job.spec->groups_by_rank()));
  // Ranks are placed together, and none runs before all are prepared.
  CHECK(count(AllocationState::Queued) == (job.state() == JobState::Queued ? ranks : 0));
  CHECK(count(AllocationState::Pulling) == 0 || count(AllocationState::Running) == 0);
  CHECK(job.ended_at.has_value() == (count(AllocationState::Terminated) == ranks));
  CHECK(job.exit_reason == ExitReason::None || std::ranges::none_of(job.allocations, &Allocation::active));
  for (const Capture& capture : job.captures)
    CHECK(capture.ended_at || (&capture == &job.captures.back() && is_live(job)));
  if (job.state() == JobState::Queued) recount.ledger.enqueue(position_of(job));
}

void check_agent(const State& state, const Agent& agent, const Agent& expected) {
  CHECK(agent.board_allocation_ids == expected.board_allocation_ids);
  CHECK(agent.rank_ids == expected.rank_ids);
  CHECK(agent.reserved_memory == expected.reserved_memory);
  CHECK(agent.reserved_millicpus == expected.reserved_millicpus);
  CHECK(agent.reserved_gpus == expected.reserved_gpus);
  CHECK(!agent.connected || (agent.reachable && !agent.awaits_upgrade()));
  CHECK(!agent.draining || !agent.enabled);
  const bool has_tasks = !agent.board_allocation_ids.empty() || !agent.rank_ids.empty();
  CHECK(agent.connected || !has_tasks || has_reminder(state, Reminder::Kind::AgentLost, agent.id));
}

}  // namespace

void check_invariants(const State& state) {
  Recount recount;
  std::size_t launch_keys = 0;
  for (const auto& [id, board] : state.boards) {
    check_board(state, board, recount);
    launch_keys += board.launch_keys.size();
  }
  for (const auto& [id, job] : state.jobs) check_job(job, recount);
  for (const auto& [id, agent] : state.agents) check_agent(state, agent, recount.agents[id]);
  CHECK(recount.agents.size() == state.agents.size());
  CHECK(state.ledger.agrees_with(recount.ledger));
  CHECK(state.boards_by_fingerprint.size() == state.boards.size());
  CHECK(state.boards_by_launch_key.size() == launch_keys);
}

}  // namespace tbhub::master::scheduler
