#include "master/core/control/directory.hpp"

#include "common/base/check.hpp"

namespace tbhub::master {
namespace {

template <class Map>
typename Map::mapped_type find_in(const Map& map, const std::string& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : found->second;
}

template <class Map>
std::vector<typename Map::mapped_type> values_of(const Map& map) {
  std::vector<typename Map::mapped_type> values;
  values.reserve(map.size());
  for (const auto& entry : map) values.push_back(entry.second);
  return values;
}

void lead_to_gateway(BoardView& view, const protocol::AgentInfo& agent) {
  const protocol::GatewayAddress gateway =
      view.routed()->gateway.port != 0 ? view.routed()->gateway : gateway_of(agent);
  view.gateway = std::make_shared<http::Upstream>(http::Upstream{address_of(gateway)});
  view.gateway_secret = gateway.secret;
  view.allocation_id = view.routed()->id();
}

}  // namespace

protocol::GatewayAddress gateway_of(const protocol::AgentInfo& agent) {
  return {agent.gateway_host, agent.gateway_port, agent.gateway_secret, agent.gateway_fingerprint};
}

http::Address address_of(const protocol::GatewayAddress& gateway) {
  return {.host = gateway.host,
          .port = gateway.port,
          .tls = !gateway.fingerprint.empty(),
          .trust = {.fingerprint = gateway.fingerprint}};
}

BoardPtr Directory::board(const std::string& id) const {
  const ReadLock lock(mutex_);
  return find_in(boards_, id);
}

BoardPtr Directory::board_for(const Caller& caller, const std::string& id) const {
  BoardPtr found = board(id);
  if (!found || caller.role_on(*found) == Role::None)
    throw Error(Code::NotFound, "there is no board {}", quote(id));
  return found;
}

JobPtr Directory::job(const std::string& id) const {
  const ReadLock lock(mutex_);
  return find_in(jobs_, id);
}

TaskPtr Directory::task(const std::string& id) const {
  const TaskPtr found = board(id);
  return found ? found : job(id);
}

std::vector<JobPtr> Directory::jobs() const {
  const ReadLock lock(mutex_);
  return values_of(jobs_);
}

AgentPtr Directory::agent(const std::string& id) const {
  const ReadLock lock(mutex_);
  return find_in(agents_, id);
}

std::vector<BoardPtr> Directory::boards() const {
  const ReadLock lock(mutex_);
  return values_of(boards_);
}

std::vector<AgentPtr> Directory::agents() const {
  const ReadLock lock(mutex_);
  return values_of(agents_);
}

Strings Directory::agents_with(const std::string& uri) const {
  Strings ids;
  bool shared = false;
  for (const AgentPtr& agent : agents()) {
    // A question about a store carries the store's key, so a disabled agent is never asked.
    if (agent->connected && agent->enabled && !uri.starts_with('/')) return {agent->id};
    if (!uri.starts_with('/')) continue;
    if (agent->connected && agent->covers(uri) && (!agent->shares(uri) || !std::exchange(shared, true)))
      ids.push_back(agent->id);
  }
  return ids;
}

bool Directory::has_board_named(const std::string& name) const {
  const ReadLock lock(mutex_);
  return names_.contains(name);
}

std::shared_ptr<void> Directory::watch(const TaskPtr& seen, std::function<void()> changed) const {
  Lock lock(watchers_->mutex);
  auto& list = watchers_->by_task[seen->id];
  const auto position = list.emplace(list.end());
  const std::shared_ptr<Watcher> watcher(
      new Watcher(std::move(changed)), [watchers = watchers_, id = seen->id, position](const Watcher* ended) {
        const std::unique_ptr<const Watcher> owned(ended);  // The watcher outlives the lock.
        const Lock held(watchers->mutex);
        const auto entry = watchers->by_task.find(id);
        entry->second.erase(position);
        if (entry->second.empty()) watchers->by_task.erase(entry);
      });
  *position = watcher;
  lock.unlock();
  if (task(seen->id) != seen) (*watcher)();
  return watcher;
}

void Directory::notify(const std::string& task_id) const {
  std::vector<std::shared_ptr<Watcher>> waiting;
  {
    const Lock lock(watchers_->mutex);
    const auto found = watchers_->by_task.find(task_id);
    if (found == watchers_->by_task.end()) return;
    for (const auto& watcher : found->second) waiting.push_back(watcher.lock());
  }
  for (const auto& watcher : waiting) {
    if (watcher) (*watcher)();
  }
}

void Directory::put(const Agent& agent) {
  AgentPtr copy = std::make_shared<Agent>(agent);
  const Lock lock(mutex_);
  agents_[agent.id].swap(copy);
  ++version_;
}

void Directory::remove_agent(const std::string& id) {
  const Lock lock(mutex_);
  agents_.erase(id);
  ++version_;
}

void Directory::put(Board board) {
  const auto view = std::make_shared<BoardView>(BoardView{std::move(board)});
  const BoardPtr previous = this->board(view->id);
  view->activity =
      previous ? previous->activity : std::make_shared<http::Activity>(std::min(view->last_activity, now()));
  const AgentPtr host = view->routed() == nullptr ? nullptr : agent(view->routed()->agent_id);
  if (host && host->can_serve(*view->routed())) lead_to_gateway(*view, host->info);
  {
    const Lock lock(mutex_);
    if (previous) names_.erase(names_.find(previous->name));
    names_.insert(view->name);
    boards_[view->id] = view;
    ++version_;
  }
  notify(view->id);
}

void Directory::put(Job job) {
  const auto view = std::make_shared<Job>(std::move(job));
  {
    const Lock lock(mutex_);
    jobs_[view->id] = view;
    ++version_;
  }
  notify(view->id);
}

void Directory::remove_task(const std::string& id) {
  const BoardPtr previous = board(id);
  {
    const Lock lock(mutex_);
    if (previous) {
      const auto name = names_.find(previous->name);
      CHECK(name != names_.end());
      names_.erase(name);
    }
    boards_.erase(id);
    jobs_.erase(id);
    ++version_;
  }
  notify(id);
}

}  // namespace tbhub::master
