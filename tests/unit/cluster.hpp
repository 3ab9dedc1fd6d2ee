#pragma once

#include <nlohmann/json.hpp>

#include "master/core/scheduler/scheduler.hpp"
#include "master/core/tables/task_rows.hpp"
#include "tests/unit/support.hpp"

namespace tbhub::master {

/// The scheduler with a clock that the test moves. Its invariants are checked after every event.
struct Cluster {
  explicit Cluster(Policy policy = {}) {
    if (policy.allowed_paths.empty()) policy.allowed_paths = {"/"};
    const Organisation organisation{
        .users = {{0, std::make_shared<User>(User{.name = "admin", .admin = true})}}};
    state = scheduler::restore(std::move(policy), std::make_shared<Organisation>(organisation), {}, {}, time);
  }

  Receipt apply(event::Event event) {
    outcome = {};
    const Receipt receipt = scheduler::apply(state, std::move(event), time, outcome);
    scheduler::check_invariants(state);
    return receipt;
  }

  void connect(const std::string& id, protocol::AgentInfo info = {}, Strings allocations = {}) {
    if (info.pool.empty()) info.pool = "default";
    if (info.memory_bytes == 0) info.memory_bytes = 64 * kGiB;
    if (info.shared_roots.empty() && info.local_roots.empty()) info.local_roots = {"/"};
    apply(event::AgentConnected{id, "key", {std::move(info), std::move(allocations)}});
  }

  Receipt launch(const std::string& id, BoardConfig config = {}, Source source = {.uri = "/logs"},
                 bool reuse = false) {
    if (config.pool.empty()) config.pool = "default";
    time += 1us;
    return apply(event::Launch{{{.id = id}, {source}, std::move(config), source.uri}, reuse});
  }

  void report(const std::string& id, protocol::Phase phase, protocol::Exit exit = {}) {
    apply(
        event::FromAgent<protocol::Report>{current(id).agent_id, {current(id).id(), phase, std::move(exit)}});
  }
  void ready(const std::string& id) { report(id, protocol::Phase::Running); }
  void exit(const std::string& id, protocol::ExitCause cause = protocol::ExitCause::Stopped) {
    report(id, protocol::Phase::Exited, {cause, "why"});
  }
  void kill(const std::string& id) { apply(event::Kill{id, "admin"}); }

  /// No other master has seen any activity.
  void pass(Duration duration, event::Tick tick = {}) {
    time += duration;
    apply(std::move(tick));
    for (const auto& order : sent<protocol::CloseIfIdle>())
      answer(order.allocation_id, Duration(order.idle_us), true);
  }

  void answer(const std::string& allocation_id, Duration idle, bool is_closed) {
    apply(event::FromAgent<protocol::Idleness>{current(task_of(allocation_id)).agent_id,
                                               {allocation_id, idle.count(), is_closed}});
  }

  /// Everything passes through its database row, so what is not stored is lost.
  void restart_master() {
    const auto stored = [](const auto& task) {
      Json row = row_of(task);
      row["owner_name"] = task.owner_name;
      for (const Allocation& one : task.allocations) row["allocations"].push_back(row_of(one));
      return row;
    };
    std::vector<Board> boards;
    std::vector<Agent> agents;
    std::vector<Job> jobs;
    boards.reserve(state.boards.size());
    agents.reserve(state.agents.size());
    jobs.reserve(state.jobs.size());
    for (const auto& [id, board] : state.boards) boards.push_back(board_of(stored(board)));
    for (const auto& [id, agent] : state.agents) agents.push_back(agent_of(row_of(agent)));
    for (const auto& [id, job] : state.jobs) jobs.push_back(job_of(stored(job)));
    state = scheduler::restore(state.policy, state.organisation, std::move(boards), std::move(agents), time,
                               std::move(jobs));
    scheduler::check_invariants(state);
  }

  [[nodiscard]] const Board& board(const std::string& id) const { return state.boards.at(id); }
  [[nodiscard]] const Allocation& current(const std::string& id) const { return board(id).current(); }
  [[nodiscard]] std::string state_of(const std::string& id) const {
    return std::string(to_string(current(id).state));
  }

  /// The last event's messages of one type.
  template <class Message>
  [[nodiscard]] std::vector<Message> sent() const {
    std::vector<Message> found;
    for (const auto& entry : outcome.messages) {
      if (const auto* message = std::get_if<Message>(&entry.second)) found.push_back(*message);
    }
    return found;
  }

  Time time = from_micros(1700000000000000);
  State state;
  Outcome outcome;
};

}  // namespace tbhub::master
