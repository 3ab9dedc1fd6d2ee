#include "master/control/directory.hpp"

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

BoardPtr view_of(const State& state, const Board& board, const BoardPtr& previous) {
  auto view = std::make_shared<BoardView>(BoardView{board});
  view->activity = previous ? previous->activity : std::make_shared<http::Activity>(board.last_activity);
  if (board.current().state != AllocationState::Running) return view;
  const Agent& agent = state.agents.at(board.current().agent_id);
  if (agent.connected) {
    view->gateway = std::make_shared<http::Upstream>(
        http::Upstream{.address = {.host = agent.info.gateway_host,
                                   .port = agent.info.gateway_port,
                                   .tls = !agent.info.gateway_fingerprint.empty(),
                                   .trust = {.fingerprint = agent.info.gateway_fingerprint}}});
    view->gateway_secret = agent.info.gateway_secret;
    view->allocation_id = board.current().id();
  }
  return view;
}

}  // namespace

BoardPtr Directory::board(const std::string& id) const {
  const std::shared_lock lock(mutex_);
  return find_in(boards_, id);
}

BoardPtr Directory::board_for(const Caller& caller, const std::string& id) const {
  BoardPtr found = board(id);
  if (!found || caller.role_on(*found) == Role::None)
    throw Error(Code::NotFound, "there is no board {}", quote(id));
  return found;
}

AgentPtr Directory::agent(const std::string& id) const {
  const std::shared_lock lock(mutex_);
  return find_in(agents_, id);
}

std::vector<BoardPtr> Directory::boards() const {
  const std::shared_lock lock(mutex_);
  return values_of(boards_);
}

std::vector<AgentPtr> Directory::agents() const {
  const std::shared_lock lock(mutex_);
  return values_of(agents_);
}

Strings Directory::agents_with(const std::string& uri) const {
  Strings ids;
  bool shared = false;
  for (const AgentPtr& agent : agents()) {
    if (agent->connected && !uri.starts_with('/')) return {agent->id};
    if (agent->connected && agent->covers(uri) && (!agent->shares(uri) || !std::exchange(shared, true)))
      ids.push_back(agent->id);
  }
  return ids;
}

bool Directory::has_board_named(const std::string& name) const {
  const std::shared_lock lock(mutex_);
  return names_.contains(name);
}

std::shared_ptr<void> Directory::watch(const BoardPtr& seen, std::function<void()> changed) const {
  std::unique_lock lock(watchers_->mutex);
  auto& list = watchers_->by_board[seen->id];
  const auto position = list.emplace(list.end());
  const std::shared_ptr<Watcher> watcher(
      new Watcher(std::move(changed)), [watchers = watchers_, id = seen->id, position](const Watcher* ended) {
        const std::unique_ptr<const Watcher> owned(ended);  // destroyed after the lock is released
        const std::lock_guard held(watchers->mutex);
        const auto entry = watchers->by_board.find(id);
        entry->second.erase(position);
        if (entry->second.empty()) watchers->by_board.erase(entry);
      });
  *position = watcher;
  lock.unlock();
  if (board(seen->id) != seen) (*watcher)();
  return watcher;
}

void Directory::notify(const std::string& board_id) const {
  std::vector<std::shared_ptr<Watcher>> waiting;
  {
    const std::lock_guard lock(watchers_->mutex);
    const auto found = watchers_->by_board.find(board_id);
    if (found == watchers_->by_board.end()) return;
    for (const auto& watcher : found->second) waiting.push_back(watcher.lock());
  }
  for (const auto& watcher : waiting) {
    if (watcher) (*watcher)();
  }
}

void Directory::publish_board(const State& state, const std::string& id) {
  const BoardPtr previous = board(id);
  const auto found = state.boards.find(id);
  const BoardPtr view = found == state.boards.end() ? nullptr : view_of(state, found->second, previous);
  const std::lock_guard lock(mutex_);
  if (view) {
    if (!previous) names_.insert(view->name);
    boards_[id] = view;
  } else if (previous) {
    names_.erase(names_.find(previous->name));
    boards_.erase(id);
  }
}

void Directory::publish(const State& state, const std::set<std::string>& board_ids,
                        const std::set<std::string>& agent_ids) {
  for (const std::string& id : agent_ids) {
    const auto found = state.agents.find(id);
    const std::lock_guard lock(mutex_);
    if (found == state.agents.end()) {
      agents_.erase(id);
    } else {
      agents_[id] = std::make_shared<Agent>(found->second);
    }
  }
  for (const std::string& id : board_ids) {
    publish_board(state, id);
    notify(id);
  }
  if (!board_ids.empty() || !agent_ids.empty()) ++version_;
}

}  // namespace tbhub::master
