// How allocations begin and end, and what follows an end.

#include <array>
#include "common/base/error.hpp"
#include "master/core/scheduler/step.hpp"

namespace tbhub::master::scheduler {
namespace {

using protocol::ExitCause;
using protocol::LogLevel;

constexpr int kMaxRestartsAfterCrash = 3;
constexpr Duration kFirstBackOff = 1s;
/// After a run this long, earlier crashes no longer count.
constexpr Duration kSteadyRun = 10min;
constexpr Duration kMoveRetry = 1min;
/// A tick leaves further reminders to the next, so that its commit stays short.
constexpr std::size_t kMaxRowsPerTick = 2000;

}  // namespace

void Step::index(Board& board) {
  state_.boards_by_fingerprint.emplace(board.fingerprint, board.id);
  for (const LaunchKey& one : board.launch_keys) state_.boards_by_launch_key[one.key] = board.id;
  if (const UserPtr owner = state_.organisation->user(board.owner_id)) board.owner_name = owner->name;
  set_live(board, board.exit_reason == ExitReason::None);
  for (const Allocation& allocation : board.allocations) {
    if (!allocation.holds_slot()) continue;
    Agent& agent = state_.agents.at(allocation.agent_id);
    agent.allocation_ids.insert(allocation.id());
    agent.reserved_memory += allocation.memory_reservation;
    ++state_.turns[board.owner_id].slots_held;
  }
  // The last leader's clock may have been ahead of this one's.
  board.last_activity = std::min(board.last_activity, now_);
  if (board.current().state == AllocationState::Queued) {
    board.current().not_before = std::min(board.current().not_before, now_ + kMoveRetry);
    state_.reminders.insert({board.current().not_before, Reminder::Kind::BackOff, board.id});
  }
  if (board.routed() != nullptr) {
    // Its viewers may have been shut out for as long as there was no leader, so the idle clock starts again.
    board.watched_since = now_;
    watch(board);
  }
}

void Step::log(Task& task, LogLevel level, std::string_view text) {
  outcome_.logs.push_back({.task_id = task.id,
                           .number = ++task.log_count,
                           .allocation = task.allocations.back().number,
                           .line = {to_micros(now_), level, printable(text)}});
  outcome_.changed_tasks.insert(task.id);
}

void Step::start_afresh(Board& board, std::string_view why) {
  const bool is_wake = board.exit_reason == ExitReason::Idle;
  if (!is_wake) board.runtime = {};
  board.exit_reason = ExitReason::None;
  board.exit_message.clear();
  board.ended_at.reset();
  board.crashes = 0;
  board.wake_refusal.reset();
  set_live(board, true);
  allocate(board, {}, is_wake);
  log(board, LogLevel::Info, why);
}

void Step::allocate(Board& board, Duration delay, bool is_wake) {
  const int number = board.allocations.empty() ? 1 : board.current().number + 1;
  if (number > 1) {
    const bool failed = is_failure(board.current().exit_reason);
    board.last_agent_id = failed ? "" : board.current().agent_id;
    board.failed_agent_id = failed ? board.current().agent_id : "";
  }
  if (number > 1 && board.at_rest()) {
    outcome_.retired.push_back(std::move(board.current()));
    board.allocations.pop_back();
  }
  const std::int64_t limit = policy_.memory_limit(board);
  board.allocations.push_back({.task_id = board.id,
                               .number = number,
                               .memory_limit = limit,
                               .memory_reservation = policy_.memory_reservation(limit),
                               .queued_at = now_,
                               .not_before = now_ + delay,
                               .is_wake = is_wake});
  board.source_statuses.clear();
  outcome_.changed_tasks.insert(board.id);
  if (!still_allowed(board)) return;
  if (delay == Duration::zero()) {
    enqueue(board);
  } else {
    board.wait_reason = fmt::format("waiting {} after a crash", format_duration(delay));
    state_.reminders.insert({now_ + delay, Reminder::Kind::BackOff, board.id});
  }
}

bool Step::still_allowed(Board& board) {
  try {
    allowance_of(board).require_board(board.sources, board.config);
    return true;
  } catch (const Error& error) {
    end_board(board, ExitReason::Failed, error.what());
    return false;
  }
}

void Step::stop(Board& board, ExitReason reason, const std::string& message) {
  Allocation& allocation = board.current();
  if (!allocation.active()) return;
  allocation.exit_reason = reason;
  allocation.exit_message = message;
  outcome_.changed_tasks.insert(board.id);
  if (allocation.state == AllocationState::Queued) {
    dequeue(board);
    terminate(board, allocation);
  } else {
    allocation.state = AllocationState::Terminating;
    instruct(board, allocation);
  }
}

void Step::end_board(Board& board, ExitReason reason, const std::string& message) {
  board.exit_reason = reason;
  board.exit_message = message;
  set_live(board, false);
  log(board, is_failure(reason) ? LogLevel::Error : LogLevel::Info,
      fmt::format("Ended: {}", first_line(message)));
  end_handover(board);
  stop(board, reason, message);
  if (board.at_rest()) board.ended_at = now_;
}

void Step::free_slot(const Allocation& allocation) {
  Agent& agent = state_.agents.at(allocation.agent_id);
  agent.allocation_ids.erase(allocation.id());
  agent.reserved_memory -= allocation.memory_reservation;
  --state_.turns[state_.boards.at(allocation.task_id).owner_id].slots_held;
  outcome_.touched_agents.insert(agent.id);
  outcome_.messages.emplace_back(agent.id, protocol::Release{allocation.id()});
  pools_to_place_.insert(agent.info.pool);
}

void Step::terminate(Board& board, Allocation& allocation) {
  if (allocation.holds_slot()) free_slot(allocation);
  allocation.state = AllocationState::Terminated;
  allocation.hands_over = false;
  allocation.gateway = {};
  allocation.ended_at = now_;
  if (allocation.ready_at &&
      !contains(std::array{ExitReason::Restarted, ExitReason::Killed, ExitReason::Expired},
                allocation.exit_reason)) {
    board.runtime += now_ - *allocation.ready_at;
    // Its successor may be running already.
    if (board.config.max_runtime > 0s) state_.reminders.insert({now_, Reminder::Kind::Expiry, board.id});
  }
  outcome_.changed_tasks.insert(board.id);
  if (&allocation != &board.current()) {
    outcome_.retired.push_back(allocation);
    board.allocations.erase(board.allocations.begin() + (&allocation - board.allocations.data()));
  } else if (board.exit_reason != ExitReason::None) {
    board.ended_at = now_;
  }
}

bool Step::fits_quotas(Board& board, std::int64_t memory) {
  try {
    require_quotas(board, memory, false);
    return true;
  } catch (const Error& error) {
    log(board, LogLevel::Warning, fmt::format("It cannot have more memory: {}", error.what()));
    return false;
  }
}

void Step::handle_exit(Board& board, const protocol::Exit& exit) {
  Allocation& allocation = board.current();
  const bool out_of_memory = exit.cause == ExitCause::OutOfMemory;
  allocation.exit_reason = out_of_memory ? ExitReason::OutOfMemory : ExitReason::Failed;
  allocation.exit_message = exit.message;
  outcome_.milestones.push_back({Milestone::Kind::Failed});
  if (allocation.ready_at && now_ - *allocation.ready_at >= kSteadyRun) board.crashes = 0;
  terminate(board, allocation);

  if (board.routed() != nullptr) {
    log(board, LogLevel::Warning,
        fmt::format("It cannot move: {}; trying again in {}", first_line(exit.message),
                    format_duration(kMoveRetry)));
    allocate(board, kMoveRetry);
    return;
  }
  if (out_of_memory) {
    const std::int64_t doubled = std::min(2 * allocation.memory_limit, policy_.defaults.max_memory);
    if (board.raised_memory == 0 && doubled > allocation.memory_limit && fits_quotas(board, doubled)) {
      board.raised_memory = doubled;
      log(board, LogLevel::Warning,
          fmt::format("{}; trying once more with {}", first_line(exit.message), format_size(doubled)));
      allocate(board, {});
      return;
    }
  } else if (exit.cause != ExitCause::StartFailed && board.crashes < kMaxRestartsAfterCrash) {
    const Duration delay = kFirstBackOff * (1 << board.crashes++);
    log(board, LogLevel::Warning,
        fmt::format("{}; starting it again in {}", first_line(exit.message), format_duration(delay)));
    allocate(board, delay);
    return;
  }
  // A board that cannot wake has run before as it is, so it is not to blame.
  const bool may_pass =
      exit.cause == ExitCause::AgentFault || (exit.cause == ExitCause::StartFailed && allocation.is_wake);
  if (may_pass && policy_.wake_on_request) return put_off(board, exit.message);
  end_board(board, allocation.exit_reason, exit.message);
}

void Step::put_off(Board& board, const std::string& cause) {
  end_board(board, ExitReason::Idle,
            fmt::format("it could not run on agent {}, and the next visit tries again: {}",
                        board.current().agent_id, cause));
  // The requests that are held would otherwise wake it again at once, and never learn the cause.
  board.wake_refusal = Error(Code::Unavailable, "{}", board.exit_message);
  board.wake_refused_at = now_;
}

void Step::remind(const Reminder& reminder) {
  using enum Reminder::Kind;
  if (reminder.kind == AgentLost || reminder.kind == Drain) {
    const auto found = state_.agents.find(reminder.id);
    if (found == state_.agents.end()) return;
    Agent& agent = found->second;
    if (reminder.kind == Drain) {
      drain(agent);
    } else {
      check_absence(agent);
    }
  } else if (Job* job = find_job(reminder.id)) {
    check_capture(*job);
    check_deadline(*job);
  } else if (Board* board = find_board(reminder.id)) {
    const Allocation& allocation = board->current();
    if (reminder.kind == Idle) {
      check_idle(*board);
    } else if (reminder.kind == Expiry) {
      check_expiry(*board);
    } else if (allocation.state == AllocationState::Queued && allocation.not_before <= now_ &&
               still_allowed(*board)) {
      enqueue(*board);
    }
  }
}

void Step::on(const event::Tick& tick) {
  for (const auto& [id, time] : tick.activity) {
    Board* board = find_board(id);
    if (board != nullptr) board->last_activity = std::max(board->last_activity, time);
  }
  const std::size_t most_rows = outcome_.changed_tasks.size() + kMaxRowsPerTick;
  while (!state_.reminders.empty() && state_.reminders.begin()->due <= now_ &&
         outcome_.changed_tasks.size() < most_rows)
    remind(state_.reminders.extract(state_.reminders.begin()).value());
}

}  // namespace tbhub::master::scheduler
