#include "master/core/control/state_loader.hpp"

#include "common/base/log.hpp"

namespace tbhub::master {
namespace {

/// Returns the requested IDs, or all known IDs if none was requested.
template <class Known>
std::set<std::string> expected(const Strings& ids, const Known& known) {
  std::set<std::string> all(ids.begin(), ids.end());
  if (ids.empty()) {
    for (const auto& thing : known()) all.insert(thing->id);
  }
  return all;
}

}  // namespace

void StateLoader::note_answer() {
  if (leader_state_.note_answer()) log::info("the database is back");
}

void StateLoader::reload_all() {
  const Time began = now();
  tables_.connect();
  note_answer();
  reloader_.reload_all();
  reload_agents({});
  reload_tasks({});
  note_answer();
  reloader_.request({}, began);
}

void StateLoader::catch_up(Time asked_at) {
  note_answer();
  const Notifications notifications = tables_.take_changes();
  if (!notifications.agents.empty()) reload_agents(notifications.agents);
  if (!notifications.tasks.empty()) reload_tasks(notifications.tasks);
  reloader_.request(notifications, asked_at);
}

void StateLoader::reload_agents(const Strings& ids) {
  std::set<std::string> gone = expected(ids, [this] { return directory_.agents(); });
  for (const Agent& agent : tables_.load_agents(ids)) {
    gone.erase(agent.id);
    directory_.put(agent);
  }
  for (const std::string& id : gone) directory_.remove_agent(id);
  if (ids.empty()) return;
  // The boards on these agents may have new gateways.
  const std::set<std::string> changed(ids.begin(), ids.end());
  for (const BoardPtr& board : directory_.boards()) {
    if (board->routed() != nullptr && changed.contains(board->routed()->agent_id)) directory_.put(*board);
  }
}

void StateLoader::reload_tasks(const Strings& ids) {
  std::set<std::string> gone = expected(ids, [this] { return directory_.boards(); });
  gone.merge(expected(ids, [this] { return directory_.jobs(); }));
  Tasks tasks = tables_.load_tasks(ids);
  const auto put = [&](auto& task) {
    gone.erase(task.id);
    directory_.put(std::move(task));
  };
  std::ranges::for_each(tasks.boards, put);
  std::ranges::for_each(tasks.jobs, put);
  for (const std::string& id : gone) directory_.remove_task(id);
}

}  // namespace tbhub::master
