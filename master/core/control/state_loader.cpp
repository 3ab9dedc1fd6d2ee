#include "master/core/control/state_loader.hpp"

#include "common/base/log.hpp"

namespace tbhub::master {
namespace {

/// The IDs that were asked for or, if none was, those of all that is known.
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
  const Notices notices = tables_.take_notices();
  if (!notices.agents.empty()) reload_agents(notices.agents);
  if (!notices.tasks.empty()) reload_tasks(notices.tasks);
  reloader_.request(notices, asked_at);
}

void StateLoader::reload_agents(const Strings& ids) {
  std::set<std::string> gone = expected(ids, [this] { return directory_.agents(); });
  for (const Agent& agent : tables_.load_agents(ids)) {
    gone.erase(agent.id);
    directory_.put(agent);
  }
  for (const std::string& id : gone) directory_.remove_agent(id);
  if (ids.empty()) return;
  // Their gateways may have changed.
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
