#include "master/core/tables/task_history.hpp"

#include <nlohmann/json.hpp>

#include "master/core/database/columns.hpp"
#include "master/core/model/stored_json.hpp"
#include "master/core/tables/task_rows.hpp"

namespace tbhub::master {

std::vector<Allocation> TaskHistory::allocations(const std::string& task_id) {
  std::vector<Allocation> allocations;
  for (const Json& row : pool_.query(
           "SELECT to_jsonb(a) FROM allocations a WHERE task_id = $1 ORDER BY number DESC", {task_id})) {
    allocations.push_back(allocation_of(row));
  }
  return allocations;
}

bool TaskHistory::prune(Time before) {
  return pool_
      .query(R"(
      WITH ended AS (
        DELETE FROM allocations WHERE ctid = ANY (ARRAY(
          SELECT ctid FROM allocations a WHERE ended_at < $1 AND (SELECT kind FROM tasks WHERE id = a.task_id) <> 'job'
            AND EXISTS (SELECT FROM allocations WHERE task_id = a.task_id AND number > a.number) LIMIT 10000))
        RETURNING 1)
      SELECT to_jsonb(EXISTS (SELECT FROM ended)))",
             {format_time(before)})
      .at(0);
}

void TaskHistory::save_activity(const Activity& activity) {
  // The scheduler's commit may have to wait for these rows, so few are locked at once, and none is waited
  // for.
  constexpr std::size_t kRowsAtOnce = 250;
  for (std::size_t first = 0; first < activity.size(); first += kRowsAtOnce) {
    Json rows = Json::array();
    for (std::size_t i = first; i < std::min(first + kRowsAtOnce, activity.size()); ++i)
      rows.push_back({{"id", activity[i].first}, {"time", format_time(activity[i].second)}});
    pool_.query(R"(
        UPDATE tasks SET last_activity = used.time FROM (
          SELECT id, time FROM jsonb_to_recordset($1) AS given (id uuid, time timestamptz) JOIN tasks t USING (id)
          WHERE t.last_activity < time FOR NO KEY UPDATE OF t SKIP LOCKED) used
        WHERE tasks.id = used.id)",
                {parameter(std::move(rows))});
  }
}

TaskHistory::Activity TaskHistory::activity(const Strings& board_ids) {
  Activity found;
  if (board_ids.empty()) return found;
  for (const Json& row :
       pool_.query("SELECT jsonb_build_array(id, last_activity) FROM tasks WHERE id = ANY ($1)",
                   {array_parameter(board_ids)}))
    found.emplace_back(row[0], read_time(row[1]));
  return found;
}

}  // namespace tbhub::master
