#pragma once

#include "master/core/scheduler/scheduler.hpp"
#include "tests/unit/support.hpp"

namespace tbhub::master {

/// The scheduler with a clock that the test moves.
struct Cluster {
  explicit Cluster(Policy policy = {}) {
    if (policy.allowed_paths.empty()) policy.allowed_paths = {"/"};
    const Organisation organisation{
        .users = {{0, std::make_shared<User>(User{.name = "admin", .admin = true})}}};
    state = scheduler::restore(std::move(policy), std::make_shared<Organisation>(organisation), {}, {}, time);
  }

  Receipt apply(event::Event event) {
    outcome = {};
    return scheduler::apply(state, std::move(event), time, outcome);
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

  /// As a new master would find things in the database.
  void restart_master() {
    std::vector<Board> boards;
    std::vector<Agent> agents;
    std::vector<Job> jobs;
    jobs.reserve(state.jobs.size());
    for (const auto& [id, job] : state.jobs) jobs.push_back(job);
    boards.reserve(state.boards.size());
    agents.reserve(state.agents.size());
    for (const auto& [id, board] : state.boards) boards.push_back(board);
    for (const auto& [id, agent] : state.agents)
      agents.push_back({id, agent.key_digest, agent.info, {}, agent.enabled, agent.draining});
    state = scheduler::restore(state.policy, state.organisation, std::move(boards), std::move(agents), time,
                               std::move(jobs));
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
