#pragma once

#include <functional>
#include <map>

#include "agent/allocation/log/reporter.hpp"
#include "agent/allocation/supervisor.hpp"

namespace tbhub::agent {

struct NewAllocation {
  Lifecycle lifecycle;
  std::unique_ptr<Workload> workload;
};

/// All of an agent's allocations, by ID. Any thread may call it, and no call blocks. The functions that it is
/// given run under its lock, and so must neither block nor call it.
class AllocationTable {
 public:
  /// Makes the allocation that a `Run` or a `RunJob` begins.
  using Begin = std::function<NewAllocation(const protocol::MasterMessage& order)>;

  AllocationTable(SendToMaster send, Begin begin) : send_(std::move(send)), begin_(std::move(begin)) {}

  /// Passes a message on to its allocation, which it may begin. A message for the whole agent is ignored.
  void handle(const protocol::MasterMessage& message);
  /// Adds an allocation that the agent has found, unless it holds one with that ID. Returns whether it did.
  /// An unwanted allocation is released in the same step, so that no order can come in between.
  bool adopt(const std::string& id, const std::function<NewAllocation()>& make, bool is_wanted = true);
  /// Silences every allocation until the master's next order for it. Returns the IDs for a `Hello`.
  Strings unsubscribe_all();

  /// Calls `work` on the allocation if it exists and has that type. Returns whether it did.
  template <class Type>
  bool with(const std::string& id, const std::function<void(Type&)>& work) {
    const Lock lock(mutex_);
    Supervisor* supervisor = find(id);
    auto* workload = supervisor == nullptr ? nullptr : dynamic_cast<Type*>(&supervisor->workload());
    if (workload != nullptr) work(*workload);
    return workload != nullptr;
  }

  /// Calls `work` on every allocation of that type.
  template <class Type>
  void for_each(const std::function<void(Type&)>& work) {
    const Lock lock(mutex_);
    for (const auto& [id, supervisor] : supervisors_) {
      auto* workload = dynamic_cast<Type*>(&supervisor->workload());
      if (workload != nullptr && !supervisor->is_finished()) work(*workload);
    }
  }

 private:
  Supervisor* find(const std::string& id) REQUIRES(mutex_);
  Supervisor& add(const std::string& id, NewAllocation allocation) REQUIRES(mutex_);

  SendToMaster send_;
  Begin begin_;
  Mutex mutex_;
  std::map<std::string, std::unique_ptr<Supervisor>> supervisors_ GUARDED_BY(mutex_);
};

}  // namespace tbhub::agent
