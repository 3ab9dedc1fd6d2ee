// Giving agents' log lines their numbers in their tasks' logs.

#include <utility>

#include "master/core/scheduler/handlers.hpp"

namespace tbhub::master::scheduler {
namespace {

/// Lines that have come before are skipped.
void number_lines(Step& step, const event::LoggedLines& lines) {
  const Placed placed = step.find_placed(lines.agent_id, lines.allocation_id);
  Allocation* allocation = placed.allocation;
  const std::int64_t end = lines.offset + lines.count;
  if (allocation == nullptr || lines.batch == 0 || end <= allocation->logs_received) return;
  Task& task = placed.task();
  const std::int64_t count = std::min(lines.count, end - std::exchange(allocation->logs_received, end));
  task.log_count += count;
  step.outcome.logs.push_back({task.id,
                               task.log_count,
                               allocation->number,
                               lines.agent_id,
                               {.time_us = lines.time_us},
                               lines.batch,
                               count});
  step.outcome.logged_tasks.insert(task.id);
}

}  // namespace

void handle(Step& step, const event::Logged& logged) {
  for (const event::LoggedLines& lines : logged.lines) {
    number_lines(step, lines);
    step.send(lines.agent_id, protocol::LogsStored{lines.allocation_id, lines.offset + lines.count});
  }
}

}  // namespace tbhub::master::scheduler
