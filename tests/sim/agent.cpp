#include "tests/sim/agent.hpp"

namespace tbhub::sim {

SimulatedAgent::SimulatedAgent(World& world, Facts& facts, std::string name, protocol::AgentInfo info,
                               Hooks hooks)
    : id(std::move(name)),
      machine(world, facts),
      world_(world),
      info_(std::move(info)),
      hooks_(std::move(hooks)),
      host_{world, facts, machine} {
  info_.instance = "0";
  host_.send = [this](const protocol::AgentMessage& message) {
    if (link_) link_->to_master(message);
  };
  host_.crash = [this] {
    if (world_.one_in(4)) machine.cut_power();
    crash(world_.between(10ms, 2s));
  };
  machine.on_change = [this](const std::string& allocation_id) {
    if (supervisors_.contains(allocation_id)) supervisors_.at(allocation_id)->look_at_container();
  };
  world_.every(1s, [this] {
    if (is_up_ && !link_) connect();
  });
}

void SimulatedAgent::connect() {
  if (world_.now() < refused_until_) return hooks_.refused({id, info_.instance});
  const auto link = std::make_shared<Link>(world_);
  link->agent = {[this, own = link.get()](const protocol::MasterMessage& message) {
                   if (link_.get() == own) receive(message);
                 },
                 [this, own = link.get()] {
                   if (link_.get() == own) lose_link();
                 }};
  if (!hooks_.dial(id, link)) return;
  link_ = link;
  protocol::Hello hello{info_};
  for (const auto& [allocation_id, supervisor] : supervisors_) {
    supervisor->unsubscribe();
    if (!supervisor->is_released()) hello.allocations.push_back(allocation_id);
  }
  world_.trace("agent {} dials, and holds [{}]", id, join(hello.allocations, " "));
  link->to_master(hello);
}

void SimulatedAgent::lose_link() {
  if (link_) std::exchange(link_, nullptr)->cut(10ms);
}

void SimulatedAgent::cut_link(Duration most_unnoticed) {
  if (link_) link_->cut(most_unnoticed);
}

void SimulatedAgent::await_upgrade(Duration duration) {
  refused_until_ = world_.now() + duration;
  lose_link();
}

void SimulatedAgent::crash(Duration downtime) {
  world_.trace("agent {} dies", id);
  lose_link();
  is_up_ = false;
  epoch_ = 0;
  supervisors_.clear();
  host_.gateway.clear();
  world_.after(downtime, [this, crash = ++crashes_] {
    if (crash == crashes_) restart();
  });
}

void SimulatedAgent::restart() {
  is_up_ = true;
  info_.instance = std::to_string(crashes_);
  std::erase_if(machine.folders, [](const auto& entry) {
    return entry.second.kind == agent::Kind::Board && !entry.second.record;
  });
  std::erase_if(machine.containers,
                [this](const auto& entry) { return !machine.folders.contains(entry.first); });
  for (const auto& [allocation_id, folder] : machine.folders) {
    supervisors_[allocation_id] = std::make_shared<Supervisor>(
        host_, allocation_id, folder.kind, agent::Lifecycle::adopt(folder.kind, folder.record));
    supervisors_[allocation_id]->tell(agent::event::Tick{});
  }
}

bool SimulatedAgent::serve(const std::string& instance, const std::string& allocation_id) {
  const auto entrance = host_.gateway.find(allocation_id);
  if (instance != info_.instance || entrance == host_.gateway.end() || entrance->second.is_closed)
    return false;
  entrance->second.used_at = world_.now();
  const auto container = machine.containers.find(allocation_id);
  return container != machine.containers.end() && container->second.is_serving && !container->second.ended;
}

void SimulatedAgent::receive(const protocol::MasterMessage& message) {
  if (const auto* welcome = std::get_if<protocol::Welcome>(&message)) {
    if (welcome->epoch < epoch_) lose_link();
    epoch_ = std::max(epoch_, welcome->epoch);
  } else if (const auto* question = std::get_if<protocol::CloseIfIdle>(&message)) {
    close_if_idle(*question);
  } else if (const auto* reopen = std::get_if<protocol::Reopen>(&message)) {
    const auto entrance = host_.gateway.find(reopen->allocation_id);
    if (entrance == host_.gateway.end() || !std::exchange(entrance->second.is_closed, false)) return;
    world_.trace("{} is reopened", reopen->allocation_id);
    ++world_.totals.reopened;
  } else if (const std::string* allocation_id = agent::allocation_id_of(message)) {
    pass_on(*allocation_id, message);
  }
}

void SimulatedAgent::close_if_idle(const protocol::CloseIfIdle& order) {
  const auto found = host_.gateway.find(order.allocation_id);
  if (found == host_.gateway.end()) return;
  Entrance& entrance = found->second;
  const std::int64_t idle_us = (world_.now() - entrance.used_at).count();
  entrance.is_closed = idle_us >= order.idle_us;
  link_->to_master(protocol::Idleness{order.allocation_id, idle_us, entrance.is_closed});
  if (!entrance.is_closed) return;
  world_.trace("{} is closed as idle", order.allocation_id);
  hooks_.gateway_closed(order.allocation_id);
}

void SimulatedAgent::pass_on(const std::string& allocation_id, const protocol::MasterMessage& message) {
  std::erase_if(supervisors_, [](const auto& entry) { return entry.second->is_finished(); });
  if (!supervisors_.contains(allocation_id)) {
    if (!agent::begins_allocation(message)) {
      if (const std::optional<protocol::Report> report = agent::report_for_unknown(message))
        host_.send(*report);
      return;
    }
    const agent::Kind kind =
        std::holds_alternative<protocol::Run>(message) ? agent::Kind::Board : agent::Kind::Rank;
    supervisors_[allocation_id] = std::make_shared<Supervisor>(host_, allocation_id, kind, begin(message));
  }
  supervisors_[allocation_id]->receive(message);
}

agent::Lifecycle SimulatedAgent::begin(const protocol::MasterMessage& message) {
  const auto* run = std::get_if<protocol::Run>(&message);
  if (run == nullptr) return agent::Lifecycle::begin(agent::Kind::Rank, {});
  const bool is_warm = world_.one_in(3);
  if (is_warm) {
    machine.create(run->spec.id, agent::Kind::Board);
    machine.start(run->spec.id);
  }
  return agent::Lifecycle::begin(
      agent::Kind::Board, {.spec = {.start_timeout_ms = run->spec.start_timeout_ms}, .started = is_warm});
}

}  // namespace tbhub::sim
