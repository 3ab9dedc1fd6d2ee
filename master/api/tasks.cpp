#include <nlohmann/json.hpp>

#include "master/api/handlers.hpp"
#include "master/api/lookup.hpp"
#include "master/api/objects.hpp"
#include "master/core/store/task_history.hpp"

namespace tbhub::master::api {
namespace {

constexpr Duration kMeasureLimit = 3s;

}  // namespace

http::Response list_tasks(const Call& call) {
  Json summaries = Json::object();
  for (const BoardPtr& board : call.visible_boards()) {
    for (const Allocation& allocation : board->allocations) {
      if (allocation.state == AllocationState::Terminated) continue;
      Json resources = Json::array();
      if (allocation.holds_slot()) resources[0]["agentDevices"][allocation.agent_id] = Json::object();
      summaries[allocation.id()] = {{"taskId", board->id},
                                    {"allocationId", allocation.id()},
                                    {"name", board->name},
                                    {"registeredTime", format_time(allocation.queued_at)},
                                    {"resourcePool", board->config.pool},
                                    {"slotsNeeded", 0},
                                    {"schedulerType", "priority"},
                                    {"priority", board->config.priority},
                                    {"resources", resources}};
    }
  }
  return reply({{"allocationIdToSummary", summaries}});
}

http::Response get_task(const Call& call) {
  if (const TaskPtr task = task_for(call); !call.directory().board(task->id))
    return reply({{"task", task_object(call, *task, task->allocations)}});
  const BoardPtr board = call.board();
  // Memory has the newest, so that the task agrees with the board; the database has those before.
  std::vector<Allocation> allocations{board->current()};
  if (board->current().number > 1) {
    for (Allocation& stored : TaskHistory(call.master.database).allocations(board->id)) {
      if (stored.number < board->current().number) allocations.push_back(std::move(stored));
    }
  }
  return reply({{"task", task_object(call, *board, allocations)}});
}

http::Response get_usage(const Call& call) {
  const BoardPtr board = call.board();
  const Allocation& allocation = board->gateway ? *board->routed() : board->current();
  protocol::Usage usage;
  if (board->gateway) {
    const protocol::Measure question{.allocation_id = allocation.id()};
    usage =
        call.master.links.ask({{allocation.agent_id, question}}, kMeasureLimit)[allocation.agent_id].usage;
  }
  if (usage.memory_bytes <= 0) return reply({{"usage", nullptr}});
  return reply({{"usage",
                 {{"allocationId", allocation.id()},
                  {"time", format_time(now())},
                  {"memory", usage.memory_bytes},
                  {"memoryLimit", allocation.memory_limit},
                  {"cpuSeconds", static_cast<double>(usage.cpu_us) / 1e6},
                  {"cpuLimit", call.policy().defaults.cpus}}}});
}

}  // namespace tbhub::master::api
