#include "tests/sim/master.hpp"

#include "common/base/overloaded.hpp"
#include "tests/sim/promises.hpp"

namespace tbhub::sim {

using namespace master;

namespace {

/// Batches have one line each, and storing them takes no time.
event::Logged logged(const std::string& agent_id, const protocol::Logs& logs) {
  return {{{agent_id, logs.allocation_id, logs.offset, 1, logs.lines.front().time_us, 1}}};
}

template <class Row>
std::vector<Row> rows_of(const std::map<std::string, Row>& table) {
  std::vector<Row> rows;
  rows.reserve(table.size());
  for (const auto& [id, row] : table) rows.push_back(row);
  return rows;
}

}  // namespace

SimulatedMaster::SimulatedMaster(World& world, Database& database, int number, const Settings& settings)
    : world_(world), database_(database), number_(number), settings_(settings) {
  world_.every(kBeatInterval, [this] {
    if (is_up()) leads() ? begin_round() : follow();
  });
}

void SimulatedMaster::later(Duration delay, std::function<void()> action) {
  world_.after(delay, [this, term = term_, work = std::move(action)] {
    if (term != term_) return;
    world_.now() < paused_until_ ? later(paused_until_ - world_.now(), work) : work();
  });
}

void SimulatedMaster::crash(Duration downtime) {
  down_until_ = world_.now() + downtime;
  step_down(world_.one_in(2) ? 10ms : 8s);
  activity_.clear();
  clock_offset_ = world_.one_in(2) ? 0s : world_.between(-1h, 1h);
}

void SimulatedMaster::pause(Duration duration) {
  paused_until_ = std::max(paused_until_, world_.now() + duration);
  if (duration < 8s) return;
  for (const auto& [id, link] : links_) link->cut(8s);
}

void SimulatedMaster::follow() {
  if (world_.now() < cut_off_until_) return;
  read_routes();
  if (!election_.is_open(database_.lease, clock())) return;
  later(world_.latency(), [this, seen = database_.lease] {
    if (leads()) return;
    if (const std::optional<std::int64_t> epoch = database_.take_lease(seen)) become_leader(*epoch);
  });
}

void SimulatedMaster::become_leader(std::int64_t epoch) {
  world_.trace("master {} leads in epoch {}", number_, epoch);
  epoch_ = epoch;
  state_ = scheduler::restore(settings_.policy, settings_.organisation, rows_of(database_.boards),
                              rows_of(database_.agents), clock(), rows_of(database_.jobs));
  scheduler::check_invariants(state_);
}

void SimulatedMaster::step_down(Duration unnoticed) {
  if (leads()) world_.trace("master {} steps down", number_);
  if (epoch_ == database_.lease.epoch && unnoticed < 1s) database_.lease.is_held = false;
  ++term_;
  epoch_ = 0;
  election_ = {};
  is_committing_ = false;
  for (const auto& [id, link] : std::exchange(links_, {})) link->cut(unnoticed);
  std::ranges::move(std::exchange(waiting_, {}), std::back_inserter(applied_));
  for (const Pending& pending : std::exchange(applied_, {})) {
    if (pending.done) pending.done(nullptr);
  }
}

bool SimulatedMaster::accept(const std::string& agent_id, const std::shared_ptr<Link>& link) {
  if (!is_up() || !leads()) return false;
  const auto is_current = [this, agent_id, own = link.get()] {
    return links_.contains(agent_id) && links_[agent_id].get() == own;
  };
  const auto greet = [this, agent_id, weak = std::weak_ptr(link),
                      term = term_](const protocol::Hello& hello) {
    const std::shared_ptr<Link> fresh = weak.lock();
    if (term != term_) return fresh->cut(10ms);
    fresh->to_agent(protocol::Welcome{.epoch = epoch_});
    const std::shared_ptr<Link> older = std::exchange(links_[agent_id], fresh);
    if (older && older != fresh) older->cut(10ms);
    post(event::AgentConnected{agent_id, "key", hello});
  };
  link->master.received = [=, this](const protocol::AgentMessage& message) {
    std::visit(Overloaded{greet, [](const protocol::Answer& /*answer*/) {},
                          [&](const protocol::Logs& logs) {
                            if (is_current()) post(logged(agent_id, logs));
                          },
                          [&]<class Message>(const Message& body) {
                            if (is_current()) post(event::FromAgent<Message>{agent_id, body});
                          }},
               message);
  };
  link->master.closed = [=, this] {
    if (!is_current()) return;
    links_.erase(agent_id);
    post(event::AgentDisconnected{agent_id});
  };
  return true;
}

void SimulatedMaster::post(event::Event event, Done done) {
  waiting_.push_back({std::move(event), std::move(done)});
  if (waiting_.size() == 1) later({}, [this] { begin_round(); });
}

void SimulatedMaster::apply(Pending& pending) {
  try {
    const std::size_t type = pending.event.index();
    pending.receipt = scheduler::apply(state_, std::move(pending.event), clock(), outcome_);
    ++world_.totals.events.at(type);
  } catch (const Error& error) {
    world_.trace("refused: {}", error.what());
    require(error.code() != Code::Internal, "the scheduler refuses only for a reason", error.what());
    world_.totals.quota_refusals += std::string_view(error.what()).starts_with("the quota") ? 1 : 0;
  }
}

void SimulatedMaster::begin_round() {
  if (std::exchange(is_committing_, true)) return;
  outcome_ = {};
  applied_ = std::exchange(waiting_, {});
  for (Pending& pending : applied_) apply(pending);
  ++world_.totals.events.at(event::Event(event::Tick{}).index());
  scheduler::apply(state_, event::Tick{{activity_.begin(), activity_.end()}}, clock(), outcome_);
  activity_.clear();

  // The statement may be lost, arrive after its sender has given up, or succeed unbeknown to it.
  const Duration delay = world_.latency();
  const bool arrives = world_.now() >= cut_off_until_ && !world_.mishap(400);
  const bool is_answered = arrives && delay < kLeaseTime && !world_.mishap(400);
  if (!is_answered)
    later(world_.between(1ms, kLeaseTime), [this] { step_down(world_.one_in(2) ? 10ms : 1s); });
  if (!arrives) return;
  world_.after(delay, [this, rows = Rows(scheduler::changes_of(state_, outcome_)), epoch = epoch_,
                       term = term_, is_answered]() mutable {
    const bool is_stored = database_.commit(epoch, std::move(rows));
    if (term != term_) return;
    if (is_stored && !(outcome_.changed_tasks.empty() && applied_.empty())) check_state();
    if (is_answered) later(world_.latency(), [this, is_stored] { is_stored ? finish_round() : step_down(); });
  });
}

void SimulatedMaster::finish_round() {
  read_routes();
  for (const TaskLog& log : outcome_.logs) {
    if (log.agent_id.empty()) world_.trace("{}.{}: {}", log.task_id, log.allocation, log.line.text);
  }
  for (const auto& [agent_id, message] : outcome_.messages) {
    if (links_.contains(agent_id)) links_[agent_id]->to_agent(message);
  }
  for (const Pending& pending : std::exchange(applied_, {})) {
    if (pending.done) pending.done(pending.receipt ? &*pending.receipt : nullptr);
  }
  is_committing_ = false;
  if (!waiting_.empty()) begin_round();
}

void SimulatedMaster::read_routes() {
  if (std::exchange(routes_version_, database_.version) == database_.version) return;
  routes.clear();
  for (const auto& [id, board] : database_.boards) {
    const Allocation* routed = board.routed();
    if (routed == nullptr) continue;
    const Agent& host = database_.agents.at(routed->agent_id);
    if (host.reachable) routes[id] = {host.id, host.info.instance, routed->id()};
  }
}

void SimulatedMaster::check_state() const {
  scheduler::check_invariants(state_);
  check_all_is_stored(state_, database_);
}

}  // namespace tbhub::sim
