#include "agent/allocation/supervisor.hpp"

#include <system_error>

#include "common/base/error.hpp"
#include "common/base/log.hpp"
#include "common/base/thread.hpp"

namespace tbhub::agent {
namespace {

event::Failed failure_of(const std::exception& error) {
  return {error.what(), is_transient(error), dynamic_cast<const std::system_error*>(&error) != nullptr};
}

}  // namespace

Supervisor::~Supervisor() {
  shutdown_.request_stop();
  stop_.request_stop();
  workload_->wakeup().wake();
}

void Supervisor::start() {
  thread_ = start_loop("an allocation's supervisor", [this](const std::stop_token& /*stop*/) { run(); });
}

void Supervisor::handle(const protocol::MasterMessage& message) {
  workload_->handle(message);
  // These come with every batch of log lines, and never concern the lifecycle.
  if (std::holds_alternative<protocol::LogsStored>(message)) return;
  Lock lock(mutex_);
  add_order(orders_, message);
  const bool must_stop = orders_.must_stop;
  lock.unlock();
  if (must_stop) stop_.request_stop();
  workload_->wakeup().wake();
}

Orders Supervisor::orders() const {
  const Lock lock(mutex_);
  return orders_;
}

void Supervisor::run() {
  while (!shutdown_.stop_requested() && lifecycle_.stage() != Lifecycle::Stage::Finished) {
    if (pending_.empty()) {
      observe_and_wait();
      continue;
    }
    const Event answer = perform(std::exchange(pending_, {}));
    // The shutdown may have interrupted the action, which says nothing about the allocation.
    if (shutdown_.stop_requested()) break;
    // The orders go first, so that the lifecycle knows of a stop when it hears of the failure that it caused.
    tell(orders());
    tell(answer);
  }
  workload_->detach();
  is_finished_ = lifecycle_.stage() == Lifecycle::Stage::Finished;
}

void Supervisor::tell(const Event& event) {
  if (Actions actions = lifecycle_.advance(event, now()); !actions.empty()) pending_ = std::move(actions);
}

void Supervisor::observe_and_wait() {
  // Like any event, this one also tells the time.
  tell(orders());
  Workload::Observation seen;
  if (pending_.empty() && lifecycle_.is_watching()) {
    try {
      seen = workload_->observe(interrupts_);
    } catch (const std::exception& error) {
      seen.events = {failure_of(error)};
    }
    if (shutdown_.stop_requested()) return;
    for (const Event& event : seen.events) tell(event);
  }
  if (pending_.empty())
    workload_->wakeup().wait(std::min(seen.next, lifecycle_.deadline()), {seen.descriptor});
}

Event Supervisor::perform(const Actions& actions) {
  for (const Action& action : actions) {
    try {
      if (const std::optional<Event> finding = workload_->perform(action, interrupts_)) tell(*finding);
    } catch (const std::exception& error) {
      log_failure(action, error);
      const auto* save = std::get_if<action::Save>(&action);
      if (save == nullptr || !save->is_optional) return failure_of(error);
    }
  }
  return event::Done{};
}

void Supervisor::log_failure(const Action& action, const std::exception& error) {
  // An earlier failure reaches the allocation's owner in its exit. These reach nobody but through this log.
  if (lifecycle_.stage() < Lifecycle::Stage::StoppingWatch || shutdown_.stop_requested()) return;
  if (std::exchange(last_failure_, error.what()) == error.what()) return;
  if (std::holds_alternative<action::Remove>(action)) {
    log::warning("cannot remove allocation {} yet: {}", id_, error.what());
  } else {
    log::warning("cannot clean up after allocation {}: {}", id_, error.what());
  }
}

}  // namespace tbhub::agent
