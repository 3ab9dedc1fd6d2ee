#include "master/control/control.hpp"

#include <future>

#include "common/base/log.hpp"
#include "common/base/pause.hpp"
#include "master/scheduler/scheduler.hpp"

namespace tbhub::master {
namespace {

constexpr std::size_t kMaxPendingEvents = 50000;
constexpr Duration kCallLimit = 15s;
constexpr Duration kActivitySaveInterval = 15s;
constexpr Duration kCommitRetryInterval = 250ms;

template <class Keys = std::set<std::string>, class Map>
Keys keys_of(const Map& map) {
  Keys keys;
  for (const auto& entry : map) keys.insert(keys.end(), entry.first);
  return keys;
}

}  // namespace

Control::Control(StateStore& store, const Policy& policy, OrganisationPtr organisation)
    : store_(store),
      state_(scheduler::restore(policy, std::move(organisation), store.load_boards(), store.load_agents(),
                                now())) {
  directory_.publish(state_, keys_of(state_.boards), keys_of(state_.agents));
}

void Control::start(Send send) {
  send_ = std::move(send);
  thread_ = std::jthread([this](const std::stop_token& stop) {
    try {
      run(stop);
    } catch (const std::exception& error) {
      // Memory is ahead of the database and cannot catch up. A new master starts from what was stored.
      log::error("the master cannot go on: {}", error.what());
      std::_Exit(1);
    }
  });
}

void Control::stop() {
  thread_ = {};
  writable_ = false;
}

void Control::require_writable() const {
  if (!writable_)
    throw Error(Code::Unavailable, "the master cannot write to its database; try again shortly");
}

void Control::post(event::Event event, Done done) {
  const std::lock_guard lock(mutex_);
  if (pending_.size() >= kMaxPendingEvents && !std::holds_alternative<event::AgentDisconnected>(event) &&
      !std::holds_alternative<event::OrganisationChanged>(event)) {
    throw Error(Code::Unavailable, "the master has {} events waiting, its limit; try again shortly",
                kMaxPendingEvents);
  }
  pending_.push_back({std::move(event), std::move(done)});
  arrived_.notify_one();
}

Receipt Control::call(event::Event event) {
  require_writable();
  const auto promise = std::make_shared<std::promise<Receipt>>();
  std::future<Receipt> result = promise->get_future();
  post(std::move(event), [promise](const Receipt& receipt, const std::exception_ptr& refusal) {
    refusal ? promise->set_exception(refusal) : promise->set_value(receipt);
  });
  for (const Time limit = now() + kCallLimit; result.wait_for(1s) != std::future_status::ready;) {
    if (writable_ && now() < limit) continue;
    throw Error(Code::Unavailable,
                "the database did not confirm the change; it takes effect when the database is back");
  }
  return result.get();
}

void Control::run(const std::stop_token& stop) {
  Time next_save = now() + kActivitySaveInterval;
  for (bool last = false; !last;) {
    std::unique_lock lock(mutex_);
    const Time due = std::min(next_save, scheduler::next_due(state_));
    arrived_.wait_for(lock, stop, due - now(), [this] { return !pending_.empty(); });
    std::vector<Pending> batch = std::exchange(pending_, {});
    lock.unlock();
    last = stop.stop_requested();
    const bool save_activity = last || now() >= next_save;
    if (save_activity) next_save = now() + kActivitySaveInterval;
    process(std::move(batch), save_activity, stop);
  }
}

void Control::process(std::vector<Pending> batch, bool save_activity, const std::stop_token& stop) {
  Outcome outcome;
  for (Pending& pending : batch) {
    try {
      pending.receipt = scheduler::apply(state_, std::move(pending.event), now(), outcome);
    } catch (const Error&) {
      pending.refusal = std::current_exception();
    }
  }
  const Time time = now();
  const Strings may_idle = scheduler::idle_candidates(state_, time);
  scheduler::apply(state_,
                   event::Tick{activity_of(save_activity ? keys_of<Strings>(state_.boards) : may_idle)}, time,
                   outcome);
  if (!commit(outcome, stop)) return;
  // A commit takes as long as a database outage, and meanwhile the boards have kept serving.
  if (event::Reprieve late{activity_of(may_idle)}; !late.activity.empty()) {
    scheduler::apply(state_, std::move(late), now(), outcome);
    if (!commit(outcome, stop)) return;
  }
  if (save_activity) keep_lock();

  outcome.touched_boards.merge(outcome.changed_boards);
  outcome.touched_agents.merge(outcome.changed_agents);
  directory_.publish(state_, outcome.touched_boards, outcome.touched_agents);
  for (const auto& [agent_id, message] : outcome.messages) send_(agent_id, message);
  for (const Pending& pending : batch) {
    if (pending.done) pending.done(pending.receipt, pending.refusal);
  }
  for (const TaskLog& entry : outcome.logs) {
    if (entry.agent_id.empty()) log::info("board {}: {}", entry.task_id, entry.line.text);
  }
}

event::Activity Control::activity_of(const Strings& board_ids) const {
  event::Activity seen;
  for (const std::string& id : board_ids) {
    const BoardPtr view = directory_.board(id);
    const auto board = state_.boards.find(id);
    if (!view || board == state_.boards.end()) continue;
    if (const Time time = *view->activity; time > board->second.last_activity) seen.emplace_back(id, time);
  }
  return seen;
}

void Control::keep_lock() {
  try {
    store_.keep_lock();
  } catch (const Error& error) {
    if (error.code() != Code::Unavailable) throw;
  }
}

bool Control::commit(const Outcome& outcome, const std::stop_token& stop) {
  const Changes changes = scheduler::changes_of(state_, outcome);
  while (!changes.empty()) {
    try {
      store_.commit(changes);
      if (!writable_.exchange(true)) log::info("the database is back");
      break;
    } catch (const Error& error) {
      if (error.code() != Code::Unavailable) throw;
      if (writable_.exchange(false)) log::error("{}; open boards keep serving", error.what());
      if (!pause(stop, kCommitRetryInterval)) return false;
    }
  }
  return true;
}

}  // namespace tbhub::master
