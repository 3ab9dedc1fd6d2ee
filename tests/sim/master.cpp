#include "tests/sim/master.hpp"

#include "common/base/overloaded.hpp"

namespace tbhub::sim {

using namespace master;

namespace {

/// The model's batches have one line each, and storing them takes no time.
event::Logged logged(const std::string& agent_id, const protocol::Logs& logs) {
  return {{{agent_id, logs.allocation_id, logs.offset, 1, logs.lines.front().time_us, 1}}};
}

}  // namespace

MasterModel::MasterModel(World& world, Store& store, int number, Policy policy)
    : world_(world), store_(store), number_(number), policy_(std::move(policy)) {
  world_.every(kBeatInterval, [this] {
    if (is_up()) leads() ? begin_round() : follow();
  });
}

void MasterModel::later(Duration delay, std::function<void()> action) {
  world_.after(delay, [this, term = term_, work = std::move(action)] {
    if (term != term_) return;
    world_.now() < paused_until_ ? later(paused_until_ - world_.now(), work) : work();
  });
}

void MasterModel::crash(Duration downtime) {
  down_until_ = world_.now() + downtime;
  step_down(world_.one_in(2) ? 10ms : 8s);
  activity_.clear();
  clock_offset_ = world_.one_in(2) ? 0s : world_.between(-1h, 1h);
}

void MasterModel::pause(Duration duration) {
  paused_until_ = std::max(paused_until_, world_.now() + duration);
  if (duration < 8s) return;
  for (const auto& [id, link] : links_) link->cut(8s);
}

void MasterModel::follow() {
  if (world_.now() < cut_off_until_) return;
  read_routes();
  if (!election_.is_open(store_.lease, clock())) return;
  later(world_.latency(), [this, seen = store_.lease] {
    if (leads()) return;
    if (const std::optional<std::int64_t> epoch = store_.take_lease(seen, number_)) take_office(*epoch);
  });
}

void MasterModel::take_office(std::int64_t epoch) {
  world_.trace("master {} leads in epoch {}", number_, epoch);
  epoch_ = epoch;
  std::vector<Board> boards;
  std::vector<Agent> agents;
  boards.reserve(store_.boards.size());
  agents.reserve(store_.agents.size());
  for (const auto& [id, row] : store_.boards) boards.push_back(store_.board(id));
  for (const auto& [id, agent] : store_.agents) agents.push_back(agent);
  const Organisation organisation{
      .users = {{0, std::make_shared<User>(User{.name = "admin", .admin = true})}}};
  state_ = scheduler::restore(policy_, std::make_shared<Organisation>(organisation), std::move(boards),
                              std::move(agents), clock());
}

void MasterModel::step_down(Duration unnoticed) {
  if (leads()) world_.trace("master {} steps down", number_);
  if (epoch_ == store_.lease.epoch && unnoticed < 1s) store_.lease.is_held = false;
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

bool MasterModel::accept(const std::string& agent_id, const std::shared_ptr<Link>& link) {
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

void MasterModel::post(event::Event event, Done done) {
  waiting_.push_back({std::move(event), std::move(done)});
  if (waiting_.size() == 1) later({}, [this] { begin_round(); });
}

void MasterModel::begin_round() {
  if (std::exchange(is_committing_, true)) return;
  outcome_ = {};
  applied_ = std::exchange(waiting_, {});
  for (Pending& pending : applied_) {
    try {
      pending.receipt = scheduler::apply(state_, std::move(pending.event), clock(), outcome_);
    } catch (const Error& error) {
      world_.trace("refused: {}", error.what());
    }
  }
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
                       term = term_, is_answered] {
    const bool is_stored = store_.commit(epoch, rows);
    if (term != term_) return;
    if (is_stored && !(outcome_.changed_tasks.empty() && applied_.empty())) check_state();
    if (is_answered) later(world_.latency(), [this, is_stored] { is_stored ? finish_round() : step_down(); });
  });
}

void MasterModel::finish_round() {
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

void MasterModel::read_routes() {
  if (std::exchange(routes_version_, store_.version) == store_.version) return;
  routes.clear();
  for (const auto& [id, allocations] : store_.allocations) {
    for (const auto& [number, allocation] : allocations) {
      if ((allocation.state == AllocationState::Running || allocation.hands_over) &&
          store_.agents.at(allocation.agent_id).reachable)
        routes[id] = {allocation.agent_id, allocation.id()};
    }
  }
}

void MasterModel::check_state() const {
  scheduler::check_invariants(state_);
  require(state_.boards.size() == store_.boards.size(), "every change is stored", "the set of boards");
  for (const auto& [id, board] : state_.boards) {
    const Board& row = store_.boards.at(id);
    require(row.exit_reason == board.exit_reason && row.log_count == board.log_count,
            "every change is stored", id);
    for (const Allocation& allocation : board.allocations) {
      const Allocation& stored = store_.allocations.at(id).at(allocation.number);
      require(stored.state == allocation.state && stored.hands_over == allocation.hands_over,
              "every change is stored", id);
    }
  }
  for (const auto& [id, agent] : state_.agents) {
    require(std::ssize(agent.allocation_ids) <= policy_.pool("default").max_boards_per_agent,
            "no agent is overfull", id);
  }
}

}  // namespace tbhub::sim
