#pragma once

#include <functional>
#include <list>
#include <map>
#include <unordered_map>

#include "common/base/mutex.hpp"
#include "common/http/server.hpp"
#include "master/core/model/agent.hpp"
#include "master/core/model/credential.hpp"
#include "master/core/model/job.hpp"

namespace tbhub::master {

/// A board as last committed. A view never changes; a newer one takes its place.
struct BoardView : Board {
  /// All views of one board share this time.
  std::shared_ptr<http::Activity> activity;
  /// Set while an allocation is routed, on an agent that can be reached.
  std::shared_ptr<const http::Upstream> gateway;
  std::string gateway_secret;
  std::string allocation_id;
};

protocol::GatewayAddress gateway_of(const protocol::AgentInfo& agent);
http::Address address_of(const protocol::GatewayAddress& gateway);

using BoardPtr = std::shared_ptr<const BoardView>;
using JobPtr = std::shared_ptr<const Job>;
using TaskPtr = std::shared_ptr<const Task>;
using AgentPtr = std::shared_ptr<const Agent>;

/// What every thread may read of the scheduler's state. No call waits for the database.
class Directory {
 public:
  /// Each lookup returns null if there is no such ID.
  [[nodiscard]] BoardPtr board(const std::string& id) const;
  [[nodiscard]] JobPtr job(const std::string& id) const;
  [[nodiscard]] TaskPtr task(const std::string& id) const;
  [[nodiscard]] AgentPtr agent(const std::string& id) const;
  /// Throws the same error for a board that does not exist and one that the user may not see.
  [[nodiscard]] BoardPtr board_for(const Caller& caller, const std::string& id) const;
  /// These two lists are in no order.
  [[nodiscard]] std::vector<BoardPtr> boards() const;
  [[nodiscard]] std::vector<JobPtr> jobs() const;
  /// Returns the agents in order of ID.
  [[nodiscard]] std::vector<AgentPtr> agents() const;
  /// Returns the agents to ask about a path: each that may have it on a disk of its own, and one that shares
  /// it. For a store's URI, returns one enabled agent.
  [[nodiscard]] Strings agents_with(const std::string& uri) const;
  /// The version rises with each change.
  [[nodiscard]] std::uint64_t version() const { return version_; }
  [[nodiscard]] bool has_board_named(const std::string& name) const;

  /// Calls `changed`, which must not block, whenever the task is no longer `seen`, until the result is
  /// dropped.
  [[nodiscard]] std::shared_ptr<void> watch(const TaskPtr& seen, std::function<void()> changed) const;

  // Only the control thread changes the directory. A board takes its gateway from its agent's current entry.
  void put(const Agent& agent);
  void put(Board board);
  void put(Job job);
  void remove_agent(const std::string& id);
  void remove_task(const std::string& id);

 private:
  using Watcher = std::function<void()>;
  struct Watchers {
    Mutex mutex;
    std::unordered_map<std::string, std::list<std::weak_ptr<Watcher>>> by_task GUARDED_BY(mutex);
  };

  void notify(const std::string& task_id) const;

  mutable SharedMutex mutex_;
  std::unordered_map<std::string, BoardPtr> boards_ GUARDED_BY(mutex_);
  std::unordered_map<std::string, JobPtr> jobs_ GUARDED_BY(mutex_);
  std::multiset<std::string> names_ GUARDED_BY(mutex_);
  std::atomic<std::uint64_t> version_ = 0;
  std::map<std::string, AgentPtr> agents_ GUARDED_BY(mutex_);
  /// The subscriptions share the watchers, because they may outlive the directory.
  std::shared_ptr<Watchers> watchers_ = std::make_shared<Watchers>();
};

}  // namespace tbhub::master
