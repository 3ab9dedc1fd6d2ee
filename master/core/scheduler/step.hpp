#pragma once

// Private to the scheduler.

#include "master/core/model/allowance.hpp"
#include "master/core/scheduler/events.hpp"
#include "master/core/scheduler/board_fit.hpp"
#include "master/core/scheduler/state.hpp"

namespace tbhub::master::scheduler {

/// The handling of one event.
class Step {
 public:
  Step(State& state, Time now, Outcome& outcome)
      : state_(state), policy_(state.policy), now_(now), outcome_(outcome) {}

  // requests.cpp
  void on(event::Launch& launch);
  void on(const event::Kill& kill);
  void on(const event::Restart& restart);
  void on(const event::Delete& deletion);
  void on(const event::Prune& prune);
  void on(const event::SetPriority& change);
  void on(event::SetSources& change);
  void on(const event::Wake& wake);
  void on(const event::SleepAll& sleep);
  void on(const event::Located& located);

  // rights.cpp
  void on(const event::Share& share);
  void on(const event::OrganisationChanged& change);
  void on(const event::PolicyChanged& change);

  // agents.cpp
  void on(event::AgentConnected& connected);
  void on(const event::AgentDisconnected& disconnected);
  void on(const event::AgentAwaitsUpgrade& dial);
  void on(const event::ForgetAgent& forget);
  void on(const event::SetAgentEnabled& change);
  void on(const event::FromAgent<protocol::Report>& report);
  void on(event::FromAgent<protocol::SourcesReport>& report);
  void on(const event::Logged& logged);

  // jobs.cpp
  void on(event::Submit& submit);
  void on(const event::Cancel& cancel);
  void on(const event::DeleteJobs& deletion);
  /// Rebuilds what is derived from a stored job.
  void index(Job& job);

  // captures.cpp
  void on(event::StartCapture& start);
  void on(const event::CancelCapture& cancel);
  void on(const event::SetMonitored& change);
  void on(const event::FromAgent<protocol::CaptureReport>& report);

  // culling.cpp
  void on(const event::FromAgent<protocol::Idleness>& idleness);

  // lifecycle.cpp
  void on(const event::Tick& tick);
  /// Rebuilds what is derived from a stored board.
  void index(Board& board);

  // placement.cpp
  /// Places what the event queued or made room for.
  void place_waiting();

  Receipt receipt;

 private:
  // requests.cpp
  Board& board_for_user(const std::string& id);
  Board* find_board(const std::string& id);
  /// Whether the launch has been made before. It throws if its key was used for another.
  bool is_repeat(const LaunchKey& asked);
  void note_reuse(Board& board, const LaunchKey& asked);
  void forget_fingerprint(const Board& board);
  void move_to_its_logs(Board& board);

  // rights.cpp
  [[nodiscard]] Allowance allowance_of(const Board& board) const;
  /// Throws unless the board is allowed, and fits its quotas beside the others.
  void require_may_run(const Board& board, bool owner_asks) const;
  void require_quotas(const Board& board, std::int64_t memory, bool owner_asks) const;
  void require_quotas(const Job& job) const;
  /// What the jobs with these IDs may take of it.
  [[nodiscard]] std::int64_t memory_of_jobs(const std::set<std::string>& ids) const;
  void set_live(const Board& board, bool live);
  /// Puts a live board to sleep, and returns false, if it is no longer allowed.
  bool keeps_its_rights(Board& board);
  /// Fails the job in that case.
  bool keeps_its_rights(Job& job);

  // agents.cpp
  /// The allocation, if it is on that agent and has not ended.
  Allocation* find_allocation(const std::string& agent_id, const std::string& allocation_id);
  /// Gives the lines that are new their places in the task's log.
  void number_lines(const event::LoggedLines& lines);
  Agent& agent_for_user(const std::string& id);
  void mark_unreachable(Agent& agent);
  /// Decides what becomes of the boards and jobs of an agent that has no link.
  void check_absence(Agent& agent);
  void lose(Agent& agent);
  /// A board loses nothing by a move, so only those that viewers can reach wait for their agent's upgrade.
  void move_unserved_boards(const Agent& agent);
  /// Ends a board's allocation without its agent's word, and starts the board elsewhere if it is wanted.
  void abandon(Allocation& allocation, const std::string& why);

  // lifecycle.cpp
  void log(Task& task, protocol::LogLevel level, std::string_view text);
  /// Begins a new allocation on a person's behalf, with past failures forgiven.
  void start_afresh(Board& board, std::string_view why);
  void allocate(Board& board, Duration delay, bool is_wake = false);
  /// Fails the board, and returns false, if the operator no longer allows it.
  bool still_allowed(Board& board);
  /// Ends the current allocation, if it is active.
  void stop(Board& board, ExitReason reason, const std::string& message);
  void end_board(Board& board, ExitReason reason, const std::string& message);
  /// Records that an allocation is gone. References to the board's allocations become invalid.
  void terminate(Board& board, Allocation& allocation);
  void free_slot(const Allocation& allocation);
  bool fits_quotas(Board& board, std::int64_t memory);
  void handle_exit(Board& board, const protocol::Exit& exit);
  /// Ends a board that cannot run, in such a way that the next visit tries again.
  void put_off(Board& board, const std::string& cause);
  void remind(const Reminder& reminder);

  // culling.cpp
  /// Sets the reminders of a board that is running.
  void watch(Board& board);
  /// When it will have been idle for long enough, as far as this master knows.
  [[nodiscard]] Time idle_deadline(const Board& board) const;
  void check_idle(Board& board);
  void cull(Board& board);
  void check_expiry(Board& board);

  // draining.cpp
  /// Begins to move those of its boards that another agent has room for.
  void drain(Agent& agent);
  /// Stops the allocation that serves in its successor's place, if there is one.
  void end_handover(Board& board);

  // placement.cpp
  void enqueue(Board& board);
  void dequeue(Board& board);
  /// Throws if the user has as many queued boards as one may.
  void require_place_in_line(int owner_id) const;
  void place_in(const std::string& pool);
  /// Of the open agents, the best for the board, or null.
  Agent* choose_agent(const Board& board, const std::vector<Agent*>& open, Holdings& holdings) const;
  void assign(Board& board, Agent& agent);
  /// Tells its agent what is wanted of an allocation.
  void instruct(const Board& board, const Allocation& allocation);
  /// If it is on an agent that is connected.
  void instruct_again(const Board& board);
  /// After the pool's agents changed, so may have the reasons why its boards wait.
  void reconsider(const std::string& pool);

  // jobs.cpp
  Job* find_job(const std::string& id);
  Job& job_for_user(const std::string& id);
  /// The rank, if it is on that agent and has not ended.
  Allocation* find_rank(const std::string& agent_id, const std::string& allocation_id);
  void hear_of_rank(Allocation& rank, const protocol::Report& report);
  void handle_exit(Job& job, Allocation& rank, const protocol::Exit& exit);
  /// Compares the ranks that an agent should have with those that it holds.
  void rejoin_ranks(const Agent& agent, const Strings& held);
  void lose_ranks(const Agent& agent);
  void check_deadline(Job& job);
  /// Decides its end, unless that is decided, and stops its ranks.
  void end_job(Job& job, ExitReason reason, const std::string& message);
  void end_rank(Job& job, Allocation& rank);

  // captures.cpp
  /// Records a rank's news of the open capture, unless its part is settled.
  void settle(Job& job, const protocol::RankCapture& result);
  /// Fails the parts that are open.
  void close_capture(Job& job, const std::string& why);
  void check_capture(Job& job);

  // job_placement.cpp
  void enqueue(const Job& job);
  void dequeue(Job& job);
  void place_jobs_in(const std::string& pool);
  void explain_jobs();
  void reserve(const Job& job, const Allocation& rank);
  void give_back(const Job& job, const Allocation& rank);
  void instruct(const Job& job, const Allocation& rank);

  State& state_;
  const Policy& policy_;
  Time now_;
  Outcome& outcome_;
  std::set<std::string> pools_to_place_;
  std::set<std::string> boards_to_explain_;
  std::set<std::string> jobs_to_explain_;
};

}  // namespace tbhub::master::scheduler
