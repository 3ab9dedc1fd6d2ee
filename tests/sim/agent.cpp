#include "tests/sim/agent.hpp"

#include "common/base/overloaded.hpp"

namespace tbhub::sim {

using namespace protocol;

AgentModel::AgentModel(World& world, std::string name, Dial dial)
    : id(std::move(name)), world_(world), dial_(std::move(dial)) {
  world_.every(1s, [this] {
    if (!link_ && world_.now() >= down_until_) connect();
  });
}

void AgentModel::connect() {
  const auto link = std::make_shared<Link>(world_);
  link->agent = {[this, own = link.get()](const MasterMessage& message) {
                   if (link_.get() == own) handle(message);
                 },
                 [this, own = link.get()] {
                   if (link_.get() == own) lose_link();
                 }};
  if (!dial_(id, link)) return;
  link_ = link;
  Hello hello{{.pool = "default", .memory_bytes = 64 * kGiB, .shared_roots = {"/"}}};
  for (auto& [allocation_id, container] : containers) {
    container.lines_sent.reset();
    if (!container.is_released) hello.allocations.push_back(allocation_id);
  }
  link->to_master(hello);
}

void AgentModel::lose_link() {
  if (link_) std::exchange(link_, nullptr)->cut(10ms);
  for (auto& [allocation_id, container] : containers) {
    if (std::exchange(container.is_closed, false)) reopened.push_back(allocation_id);
  }
}

void AgentModel::cut_link() {
  if (link_) link_->cut(8s);
}

void AgentModel::crash(Duration downtime, bool with_machine) {
  if (with_machine) cut_link();
  lose_link();
  epoch_ = 0;
  down_until_ = world_.now() + downtime;
  for (auto& [allocation_id, container] : containers) container.used_at = down_until_;
  if (with_machine && world_.one_in(2)) containers.clear();
  for (const auto& [allocation_id, container] : std::map(containers)) {
    if (with_machine) end(allocation_id, ExitCause::Crashed);
  }
}

void AgentModel::crash_a_board() {
  if (containers.empty()) return;
  const auto victim = std::next(containers.begin(), static_cast<int>(world_.below(containers.size())));
  end(std::string(victim->first), world_.one_in(4) ? ExitCause::OutOfMemory : ExitCause::Crashed);
}

bool AgentModel::serve(const std::string& allocation_id) {
  const auto found = containers.find(allocation_id);
  if (world_.now() < down_until_ || found == containers.end()) return false;
  Container& container = found->second;
  if (container.phase != Phase::Running || container.is_closed || container.is_stopping) return false;
  container.used_at = world_.now();
  return true;
}

void AgentModel::handle(const MasterMessage& message) {
  const auto find = [this](const std::string& allocation_id) {
    const auto found = containers.find(allocation_id);
    return found == containers.end() ? nullptr : &found->second;
  };
  std::visit(Overloaded{[&](const Welcome& welcome) {
                          if (welcome.epoch < epoch_) lose_link();
                          epoch_ = std::max(epoch_, welcome.epoch);
                        },
                        [&](const Run& order) { run(order); },
                        [&](const Stop& order) {
                          Container* container = find(order.allocation_id);
                          if (container == nullptr)
                            return link_->to_master(Report{order.allocation_id, Phase::Exited});
                          container->lines_sent = order.logs_received;
                          report(order.allocation_id);
                          stop(order.allocation_id);
                        },
                        [&](const Release& order) {
                          Container* container = find(order.allocation_id);
                          if (container == nullptr) return;
                          container->lines_sent.reset();
                          container->is_released = true;
                          stop(order.allocation_id);
                        },
                        [&](const CloseIfIdle& order) {
                          Container* container = find(order.allocation_id);
                          if (container == nullptr || container->phase != Phase::Running) return;
                          const std::int64_t idle_us = (world_.now() - container->used_at).count();
                          container->is_closed = idle_us >= order.idle_us;
                          link_->to_master(Idleness{order.allocation_id, idle_us, container->is_closed});
                        },
                        [&](const Reopen& order) {
                          Container* container = find(order.allocation_id);
                          if (container != nullptr && std::exchange(container->is_closed, false))
                            reopened.push_back(order.allocation_id);
                        },
                        [](const auto& /*other*/) {}},
             message);
}

void AgentModel::run(const Run& order) {
  const auto [entry, is_new] = containers.try_emplace(order.spec.id);
  entry->second.lines_sent = order.logs_received;
  report(order.spec.id);
  if (is_new) advance(order.spec.id);
}

void AgentModel::stop(const std::string& allocation_id) {
  containers.at(allocation_id).is_stopping = true;
  world_.after(world_.between(1ms, 2s), [this, allocation_id] { end(allocation_id, ExitCause::Stopped); });
}

void AgentModel::advance(const std::string& allocation_id) {
  world_.after(world_.between(1ms, 2s), [this, allocation_id] {
    const auto found = containers.find(allocation_id);
    if (found == containers.end() || found->second.is_stopping || found->second.phase >= Phase::Running)
      return;
    if (world_.mishap(40)) return end(allocation_id, ExitCause::StartFailed);
    Container& container = found->second;
    container.phase = container.phase == Phase::Pulling ? Phase::Starting : Phase::Running;
    container.used_at = std::max(world_.now(), down_until_);
    ++container.lines;
    report(allocation_id);
    advance(allocation_id);
  });
}

void AgentModel::end(const std::string& allocation_id, ExitCause cause) {
  const auto found = containers.find(allocation_id);
  if (found == containers.end()) return;
  if (std::exchange(found->second.phase, Phase::Exited) != Phase::Exited) {
    found->second.exit = {cause, "it ended"};
    report(allocation_id);
  }
  if (found->second.is_released) containers.erase(found);
}

void AgentModel::report(const std::string& allocation_id) {
  Container& container = containers.at(allocation_id);
  if (!link_ || !container.lines_sent) return;
  world_.trace("agent {} reports {} in phase {}", id, allocation_id, static_cast<int>(container.phase));
  for (std::int64_t& sent = *container.lines_sent; sent < container.lines; ++sent)
    link_->to_master(Logs{allocation_id, sent, {{.time_us = sent + 1}}});
  link_->to_master(Report{allocation_id, container.phase, container.exit});
}

}  // namespace tbhub::sim
