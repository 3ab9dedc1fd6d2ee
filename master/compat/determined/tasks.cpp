#include <nlohmann/json.hpp>

#include "master/boards/views.hpp"
#include "master/compat/determined/routes.hpp"
#include "master/core/tables/task_history.hpp"
#include "master/http/replies.hpp"

namespace tbhub::master {
namespace {

Json task_object(const Call& call, const Task& task, const std::vector<Allocation>& allocations) {
  const BoardPtr board = call.directory().board(task.id);
  Json list = Json::array();
  for (const Allocation& allocation : allocations) {
    list.push_back({{"taskId", task.id},
                    {"allocationId", allocation.id()},
                    {"state", state_name(allocation.state)},
                    {"slots", allocation.gpus.size()},
                    {"isReady", allocation.state == AllocationState::Running},
                    {"agentId", allocation.agent_id},
                    {"memoryLimit", allocation.memory_limit},
                    {"startTime", format_time(allocation.queued_at)},
                    {"readyTime", time_or_null(allocation.ready_at)},
                    {"endTime", time_or_null(allocation.ended_at)},
                    {"exitReason", to_string(allocation.exit_reason)},
                    {"exitMessage", allocation.exit_message}});
  }
  return {{"taskId", task.id},
          {"taskType", board ? "TASK_TYPE_TENSORBOARD" : "TASK_TYPE_TRIAL"},
          {"startTime", format_time(task.created_at)},
          {"endTime", board ? end_time(*board, call.policy()) : time_or_null(task.ended_at)},
          {"allocations", list}};
}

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

http::Response get_task(const DeterminedServices& services, const Call& call) {
  if (const TaskPtr task = call.task(); !call.directory().board(task->id))
    return reply({{"task", task_object(call, *task, task->allocations)}});
  const BoardPtr board = call.board();
  // The newest allocation comes from memory, so that the task agrees with the board. The database has the
  // earlier ones.
  std::vector<Allocation> allocations{board->current()};
  if (board->current().number > 1) {
    for (Allocation& stored : TaskHistory(services.database).allocations(board->id)) {
      if (stored.number < board->current().number) allocations.push_back(std::move(stored));
    }
  }
  return reply({{"task", task_object(call, *board, allocations)}});
}

}  // namespace

RouteTable<DeterminedServices> task_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"GET", "/api/v1/tasks", User, Worker, Retry}, list_tasks},
      {{"GET", "/api/v1/tasks/{id}", Viewer, Worker, Retry}, get_task},
  };
}

}  // namespace tbhub::master
