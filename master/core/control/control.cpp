#include "master/core/control/control.hpp"

#include <future>
#include <variant>

#include "common/base/check.hpp"
#include "common/base/log.hpp"
#include "common/base/pause.hpp"
#include "common/base/thread.hpp"
#include "master/core/control/milestones.hpp"
#include "master/core/scheduler/election.hpp"
#include "master/core/scheduler/scheduler.hpp"

namespace tbhub::master {
namespace {

constexpr std::size_t kMaxWaitingEvents = 50000;
/// This bound keeps a commit far shorter than the lease.
constexpr std::size_t kMaxRowsPerCommit = 2000;
constexpr Duration kCallTimeout = 15s;
constexpr Duration kLeaseCheckInterval = 200ms;
/// A standby pauses this long between reads, however fast notifications come.
constexpr Duration kStandbyPause = 50ms;
constexpr Duration kReconnectInterval = 250ms;
/// The pause after a failure when the database can still be read, as with a full disk.
constexpr Duration kReloadInterval = 2s;

/// An error as plain values. Threads would share an exception by a count that ThreadSanitizer cannot see.
struct Refusal {
  Code code;
  std::string message;
};
using Reply = std::variant<Receipt, Refusal>;

Error unconfirmed() {
  return {Code::Unavailable, "the database did not confirm the change; see if it took effect, or try again"};
}

}  // namespace

void Control::start(Hooks hooks) {
  hooks_ = std::move(hooks);
  loader_.reload_all();
  // A master without this thread would answer probes and decide nothing, so it exits and lets a standby lead.
  thread_ = start_thread("the control thread", [this](const std::stop_token& stop) {
    try {
      run(stop);
    } catch (const std::exception& error) {
      log::error("the master cannot go on: {}", error.what());
      std::_Exit(1);
    }
  });
}

void Control::resign() {
  const Lock lock(mutex_);
  has_resigned_ = true;
  arrived_.notify_one();
}

void Control::post(event::Event event, Done done) {
  const Lock lock(mutex_);
  if (leader_state_.epoch() == 0) leader_state_.require_writable();
  if (posted_ >= kMaxWaitingEvents) {
    throw Error(Code::Unavailable, "the master has {} events waiting, its limit; try again shortly",
                kMaxWaitingEvents);
  }
  waiting_.push_back({.event = std::move(event), .done = std::move(done), .is_posted = true});
  ++posted_;
  arrived_.notify_one();
}

void Control::tell(event::Event event, http::Slot slot) {
  const Lock lock(mutex_);
  if (const auto* change = std::get_if<event::OrganisationChanged>(&event))
    organisation_ = change->organisation;
  if (leader_state_.epoch() == 0) return;
  waiting_.push_back({.event = std::move(event), .slot = std::move(slot)});
  arrived_.notify_one();
}

Receipt Control::call(event::Event event) {
  leader_state_.require_writable();
  const auto promise = std::make_shared<std::promise<Reply>>();
  std::future<Reply> result = promise->get_future();
  post(std::move(event), [promise](const Receipt& receipt, const std::optional<Error>& refusal) {
    promise->set_value(refusal ? Reply(Refusal{refusal->code(), refusal->what()}) : receipt);
  });
  for (const Time limit = now() + kCallTimeout; result.wait_for(250ms) != std::future_status::ready;) {
    if (!leader_state_.has_database() || now() >= limit) throw unconfirmed();
  }
  const Reply reply = result.get();
  if (const auto* refusal = std::get_if<Refusal>(&reply)) throw Error(refusal->code, "{}", refusal->message);
  return std::get<Receipt>(reply);
}

void Control::run(const std::stop_token& stop) {
  Time failed_at;
  for (bool is_loaded = true; !stop.stop_requested(); is_loaded = false) {
    Duration rest = kReconnectInterval;
    try {
      if (!is_loaded) loader_.reload_all();
      rest = kReloadInterval;
      if (const std::optional<std::int64_t> epoch = stand_by(stop)) lead(*epoch, stop);
      step_down();
    } catch (const std::exception& error) {
      if (!is_transient(error)) {
        if (leader_state_.epoch() == 0) throw;
        abandon_round(error);
        pause(stop, kReconnectInterval);
        continue;
      }
      step_down();
      // A single failure may affect only this connection, as after a pause, so the master reconnects before
      // it reports an outage.
      if (now() - std::exchange(failed_at, now()) > 2 * kLeaseTime) {
        log::warning("{}; connecting again", error.what());
        continue;
      }
      if (leader_state_.note_failure()) log::error("{}; open boards keep serving", error.what());
      pause(stop, rest);
    }
  }
}

std::optional<std::int64_t> Control::stand_by(const std::stop_token& stop) {
  scheduler::Election election;
  for (std::int64_t followed = 0; !stop.stop_requested();) {
    const Time asked_at = now();
    const Lease lease = tables_.lease();
    const bool is_open = election.is_open(lease, now());
    leader_state_.set_leader(is_open ? nullptr : &lease.holder);
    loader_.catch_up(asked_at);
    if (is_open && !has_resigned_) {
      if (const std::optional<std::int64_t> epoch = tables_.take_lease(lease, hooks_.self())) return epoch;
    } else if (!is_open && std::exchange(followed, lease.epoch) != lease.epoch) {
      log::info("following the master at {}:{}", lease.holder.host, lease.holder.port);
    }
    pause(stop, kStandbyPause);
    tables_.await_changes(kLeaseCheckInterval);
  }
  return std::nullopt;
}

State Control::become_leader(std::int64_t epoch) {
  loader_.catch_up(now());
  reloader_.wait(kBeatInterval);
  std::vector<Board> boards;
  std::vector<Job> jobs;
  std::vector<Agent> agents;
  for (const BoardPtr& view : directory_.boards()) boards.push_back(static_cast<const Board&>(*view));
  for (const JobPtr& job : directory_.jobs()) jobs.push_back(*job);
  for (const AgentPtr& agent : directory_.agents()) agents.push_back(*agent);
  Lock lock(mutex_);
  const OrganisationPtr organisation = organisation_;
  leader_state_.set_epoch(epoch);
  lock.unlock();
  log::info("this master leads, in epoch {}", epoch);
  State state = scheduler::restore(*policy_, organisation, std::move(boards), std::move(agents), now(),
                                   std::move(jobs));
  for (const auto& [id, agent] : state.agents) directory_.put(agent);
  for (const auto& [id, board] : state.boards) {
    if (!board.at_rest()) directory_.put(board);
  }
  return state;
}

void Control::lead(std::int64_t epoch, const std::stop_token& stop) {
  State state = become_leader(epoch);
  Time next_beat = now();
  for (bool last = false; !last;) {
    Lock lock(mutex_);
    arrived_.wait_for(lock, stop, std::min(next_beat, scheduler::next_due(state)) - now(),
                      [this]() REQUIRES(mutex_) { return !waiting_.empty() || has_resigned_; });
    lock.unlock();
    last = stop.stop_requested() || has_resigned_;

    Outcome outcome;
    apply_waiting(state, outcome);
    const Time time = now();
    scheduler::apply(state, event::Tick{activity_of(state, scheduler::idle_candidates(state, time))}, time,
                     outcome);
    // Even with nothing to store, only a commit proves that this master still leads and may answer.
    const Changes changes = scheduler::changes_of(state, outcome);
    const bool has_output =
        !outcome.messages.empty() ||
        std::ranges::any_of(applied_, [](const Pending& one) { return one.done != nullptr; });
    const bool commits = has_output || !changes.empty() || time >= next_beat;
    if (commits && !tables_.commit(epoch, hooks_.self(), changes)) {
      log::warning("another master has taken over");
      return;
    }
    act_on(state, outcome);
    if (!commits) continue;
    next_beat = time + kBeatInterval;
    loader_.catch_up(time);
  }
}

void Control::apply_waiting(State& state, Outcome& outcome) {
  const std::size_t most_rows = quarantine_.is_searching(now()) ? 1 : kMaxRowsPerCommit;
  while (std::max(applied_.size(), outcome.changed_tasks.size() + outcome.logs.size()) < most_rows) {
    Lock lock(mutex_);
    if (waiting_.empty()) return;
    Pending& pending = applied_.emplace_back(std::move(waiting_.front()));
    waiting_.pop_front();
    CHECK(!pending.is_posted || posted_ > 0);
    posted_ -= pending.is_posted ? 1 : 0;
    lock.unlock();
    pending.sender = Quarantine::sender_of(pending.event);
    try {
      quarantine_.require_admitted(pending.sender, now());
      pending.receipt = scheduler::apply(state, std::move(pending.event), now(), outcome);
    } catch (const Error& error) {
      pending.refusal = error;
    }
  }
}

void Control::act_on(const State& state, Outcome& outcome) {
  outcome.touched_agents.merge(outcome.changed_agents);
  for (const std::string& id : outcome.touched_agents) {
    const auto found = state.agents.find(id);
    found == state.agents.end() ? directory_.remove_agent(id) : directory_.put(found->second);
  }
  outcome.touched_tasks.merge(outcome.changed_tasks);
  outcome.touched_tasks.merge(outcome.logged_tasks);
  for (const std::string& id : outcome.touched_tasks) {
    if (const auto board = state.boards.find(id); board != state.boards.end()) {
      directory_.put(board->second);
    } else {
      const auto job = state.jobs.find(id);
      job == state.jobs.end() ? directory_.remove_task(id) : directory_.put(job->second);
    }
  }
  count(outcome.milestones);
  for (const auto& [agent_id, message] : outcome.messages) hooks_.send(agent_id, message);
  for (const Pending& pending : std::exchange(applied_, {})) {
    if (pending.done) pending.done(pending.receipt, pending.refusal);
  }
  for (const TaskLog& entry : outcome.logs) {
    if (entry.agent_id.empty())
      log::info("{} {}: {}", state.jobs.contains(entry.task_id) ? "job" : "board", entry.task_id,
                entry.line.text);
  }
}

void Control::abandon_round(const std::exception& error) {
  log::error("the leader cannot store what has happened, and starts over: {}", error.what());
  Strings senders;
  for (const Pending& pending : applied_) senders.push_back(pending.sender);
  quarantine_.note_failure(senders, *policy_, now());
  step_down();
}

void Control::step_down() {
  tables_.disconnect();
  Lock lock(mutex_);
  if (leader_state_.epoch() == 0) return;
  leader_state_.set_epoch(0);
  std::ranges::move(std::exchange(waiting_, {}), std::back_inserter(applied_));
  posted_ = 0;
  lock.unlock();
  log::info("this master no longer leads");
  hooks_.stepped_down();
  for (const Pending& pending : std::exchange(applied_, {})) {
    if (pending.done) pending.done({}, unconfirmed());
  }
}

event::Activity Control::activity_of(const State& state, const Strings& board_ids) const {
  event::Activity seen;
  for (const std::string& id : board_ids) {
    const BoardPtr view = directory_.board(id);
    const auto board = state.boards.find(id);
    if (!view || board == state.boards.end()) continue;
    if (const Time time = *view->activity; time > board->second.last_activity) seen.emplace_back(id, time);
  }
  return seen;
}

}  // namespace tbhub::master
