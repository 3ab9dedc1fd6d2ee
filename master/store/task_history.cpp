#include "master/store/task_history.hpp"

#include "common/protocol/json.hpp"
#include "master/store/rows.hpp"
#include "master/store/task_rows.hpp"

namespace tbhub::master {

std::vector<Allocation> TaskHistory::allocations(const std::string& task_id) {
  std::vector<Allocation> allocations;
  for (const Json& row : pool_.query(
           "SELECT to_jsonb(a) FROM allocations a WHERE task_id = $1 ORDER BY number DESC", {task_id})) {
    allocations.push_back(allocation_of(row));
  }
  return allocations;
}

std::vector<TaskLog> TaskHistory::logs(const std::string& task_id, const LogFilter& filter,
                                       const LogRange& range) {
  const std::string sql = fmt::format(R"(
      SELECT to_jsonb(l) FROM task_logs l
      WHERE task_id = $1 AND number > $2 AND number <= $3 AND time > $5 AND time <= $6
        AND ($7::jsonb = '[]' OR $7 ? agent_id)
        AND ($8::jsonb = '[]' OR $8 ? (task_id || '.' || allocation))
        AND ($9::jsonb = '[]' OR $9 ? level)
        AND ($10::jsonb = '[]' OR $10 ? CASE agent_id WHEN '' THEN 'master' ELSE 'agent' END)
      ORDER BY number {} LIMIT $4)",
                                      range.newest_first ? "DESC" : "ASC");
  std::vector<TaskLog> logs;
  for (const Json& row : pool_.query(
           sql, {task_id, std::to_string(range.above), std::to_string(range.through),
                 std::to_string(range.limit), filter.after ? format_time(*filter.after) : "-infinity",
                 filter.before ? format_time(*filter.before) : "infinity", parameter(filter.agent_ids),
                 parameter(filter.allocation_ids), parameter(filter.levels), parameter(filter.sources)})) {
    logs.push_back({.task_id = task_id,
                    .number = row["number"],
                    .allocation = row["allocation"],
                    .agent_id = row["agent_id"],
                    .line = {to_micros(read_time(row["time"])), row["level"], row["text"]}});
  }
  return logs;
}

void TaskHistory::clear_logs(const Strings& task_ids) {
  for (bool more = true; more;) {
    more = pool_
               .query(R"(
      WITH lines AS (
        DELETE FROM task_logs WHERE ctid = ANY (ARRAY(SELECT ctid FROM task_logs WHERE task_id = ANY ($1) LIMIT 50000))
        RETURNING 1)
      SELECT to_jsonb(count(*) = 50000) FROM lines)",
                      {array_parameter(task_ids)})
               .at(0);
  }
}

bool TaskHistory::prune(Time before) {
  return pool_
      .query(R"(
      WITH lines AS (
        DELETE FROM task_logs WHERE ctid = ANY (ARRAY(SELECT ctid FROM task_logs WHERE time < $1 LIMIT 10000))
        RETURNING 1
      ), ended AS (
        DELETE FROM allocations WHERE ctid = ANY (ARRAY(
          SELECT ctid FROM allocations a WHERE ended_at < $1 AND (SELECT kind FROM tasks WHERE id = a.task_id) <> 'job'
            AND EXISTS (SELECT FROM allocations WHERE task_id = a.task_id AND number > a.number) LIMIT 10000))
        RETURNING 1)
      SELECT to_jsonb(EXISTS (SELECT FROM lines) OR EXISTS (SELECT FROM ended)))",
             {format_time(before)})
      .at(0);
}

}  // namespace tbhub::master
