#include "agent/allocation/table.hpp"

#include "common/base/error.hpp"
#include "common/base/log.hpp"

namespace tbhub::agent {

Supervisor* AllocationTable::find(const std::string& id) {
  const auto found = supervisors_.find(id);
  return found == supervisors_.end() || found->second->is_finished() ? nullptr : found->second.get();
}

Supervisor& AllocationTable::add(const std::string& id, NewAllocation allocation) {
  std::unique_ptr<Supervisor>& supervisor = supervisors_[id];
  supervisor =
      std::make_unique<Supervisor>(id, std::move(allocation.lifecycle), std::move(allocation.workload));
  return *supervisor;
}

void AllocationTable::handle(const protocol::MasterMessage& message) {
  const std::string* id = allocation_id_of(message);
  if (id == nullptr) return;
  const Lock lock(mutex_);
  if (begins_allocation(message) || std::holds_alternative<protocol::Release>(message))
    std::erase_if(supervisors_, [](const auto& entry) { return entry.second->is_finished(); });
  if (Supervisor* known = find(*id)) {
    if (!std::holds_alternative<protocol::Run>(message) || !known->orders().is_released)
      return known->handle(message);
    // A restored master may give out an ID again that it has just released. This report makes it take the
    // next.
    return send_(protocol::Report{
        *id,
        protocol::Phase::Exited,
        {protocol::ExitCause::Crashed, "its agent is still removing an earlier run with its ID"}});
  }
  if (!begins_allocation(message)) {
    if (const std::optional<protocol::Report> report = report_for_unknown(message)) send_(*report);
    return;
  }
  // The ID becomes the name of a folder.
  if (!protocol::is_valid_name(*id)) throw Error(Code::InvalidArgument, "{} is no allocation ID", quote(*id));
  log::debug("starting allocation {}", *id);
  Supervisor& supervisor = add(*id, begin_(message));
  try {
    supervisor.handle(message);
    supervisor.start();
  } catch (const std::exception&) {
    // Without a thread, the allocation would never end. The master repeats its order on the next link.
    supervisors_.erase(*id);
    throw;
  }
}

bool AllocationTable::adopt(const std::string& id, const std::function<NewAllocation()>& make,
                            bool is_wanted) {
  const Lock lock(mutex_);
  if (find(id) != nullptr) return false;
  Supervisor& supervisor = add(id, make());
  if (!is_wanted) supervisor.handle(protocol::Release{id});
  supervisor.start();
  return true;
}

Strings AllocationTable::unsubscribe_all() {
  const Lock lock(mutex_);
  Strings ids;
  for (const auto& [id, supervisor] : supervisors_) {
    supervisor->workload().unsubscribe();
    if (!supervisor->orders().is_released) ids.push_back(id);
  }
  return ids;
}

}  // namespace tbhub::agent
