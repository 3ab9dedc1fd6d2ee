#include "master/core/tables/state_tables.hpp"

#include <nlohmann/json.hpp>

#include <set>

#include "master/core/database/columns.hpp"
#include "master/core/database/migrations.hpp"
#include "master/core/database/restores.hpp"
#include "master/core/model/stored_json.hpp"
#include "master/core/tables/task_rows.hpp"

namespace tbhub::master {

namespace {

constexpr Duration kLoadTimeout = 35s;

// One statement is one transaction and one round trip, however many rows changed. Its lock on the lease's row
// puts it wholly before or wholly after a change of leader.
constexpr std::string_view kCommit = R"(
  WITH fence AS (
    UPDATE lease SET beat = beat + 1, holder = $2 WHERE epoch = $1 RETURNING 1
  ), saved_agents AS (
    INSERT INTO agents SELECT r.* FROM fence, jsonb_populate_recordset(NULL::agents, $3) r
    ON CONFLICT (id) DO UPDATE SET {agent_columns}
    RETURNING id
  ), saved_tasks AS (
    INSERT INTO tasks SELECT r.* FROM fence, jsonb_populate_recordset(NULL::tasks, $4) r
    ON CONFLICT (id) DO UPDATE SET {task_columns},
      last_activity = greatest(tasks.last_activity, excluded.last_activity)
    RETURNING id, kind, exit_reason, ended_at
  ), ended_trials AS (
    UPDATE trials SET ended_at = s.ended_at, revision = revision + 1,
      state = CASE s.exit_reason WHEN 'completed' THEN 'COMPLETED' WHEN 'killed' THEN 'CANCELED' ELSE 'ERROR' END,
      progress = CASE s.exit_reason WHEN 'completed' THEN 1 ELSE progress END
    FROM saved_tasks s WHERE s.kind = 'job' AND s.ended_at IS NOT NULL AND trials.task_id = s.id::text
      AND NOT EXISTS (SELECT FROM tasks stored WHERE stored.id = s.id AND stored.ended_at IS NOT NULL)
  ), saved_allocations AS (
    INSERT INTO allocations SELECT r.* FROM fence, jsonb_populate_recordset(NULL::allocations, $5) r
    ON CONFLICT (task_id, number) DO UPDATE SET {allocation_columns}
  ), saved_logs AS (
    INSERT INTO task_logs SELECT r.* FROM fence, jsonb_populate_recordset(NULL::task_logs, $6) r ON CONFLICT DO NOTHING
  ), logged_tasks AS (
    UPDATE tasks t SET log_count = r.log_count FROM fence, jsonb_populate_recordset(NULL::tasks, $9) r
    WHERE t.id = r.id RETURNING t.id
  ), logged_allocations AS (
    UPDATE allocations a SET logs_received = r.logs_received
    FROM fence, jsonb_populate_recordset(NULL::allocations, $10) r WHERE (a.task_id, a.number) = (r.task_id, r.number)
  ), deleted_tasks AS (
    DELETE FROM tasks USING fence WHERE id = ANY (ARRAY(SELECT jsonb_array_elements_text($7)::uuid)) RETURNING id
  ), deleted_agents AS (
    DELETE FROM agents USING fence WHERE id = ANY (ARRAY(SELECT jsonb_array_elements_text($8))) RETURNING id
  )
  SELECT (SELECT count(pg_notify('tbhub_state', notice)) FROM (
    SELECT 'tasks ' || id FROM (
      SELECT id FROM saved_tasks UNION ALL TABLE logged_tasks UNION ALL TABLE deleted_tasks) t UNION ALL
    SELECT 'agents ' || id FROM (TABLE saved_agents UNION ALL TABLE deleted_agents) a) n (notice))
  FROM fence)";

// Losing a beat in a crash of the database does no harm, so a beat does not wait for the disk.
constexpr std::string_view kBeat = R"(
  UPDATE lease SET beat = beat + 1, holder = $2 WHERE epoch = $1
  RETURNING to_jsonb(set_config('synchronous_commit', 'off', true)))";

constexpr std::string_view kHolder = "FROM pg_stat_get_activity(backend_pid) a WHERE a.pid = backend_pid";
constexpr std::string_view kSameStart = "a.backend_start = lease.backend_start";

/// Returns the new log counts of the tasks that have only logged, and the log positions of their allocations.
std::pair<Json, Json> log_progress_of(const Changes& changes) {
  std::set<std::pair<std::string_view, int>> writers;
  for (const TaskLog& log : changes.logs) writers.emplace(log.task_id, log.allocation);
  Json counts = Json::array();
  Json positions = Json::array();
  for (const Task* task : changes.logged) {
    counts.push_back({{"id", task->id}, {"log_count", task->log_count}});
    for (const Allocation& one : task->allocations) {
      if (writers.contains({task->id, one.number}))
        positions.push_back(
            {{"task_id", task->id}, {"number", one.number}, {"logs_received", one.logs_received}});
    }
  }
  return {std::move(counts), std::move(positions)};
}

/// Returns an upsert's assignments, for all of the columns but those that are `kept`.
std::string assignments(const Strings& columns, const Strings& kept) {
  Strings parts;
  for (const std::string& column : columns) {
    if (!contains(kept, column)) parts.push_back(fmt::format("{0} = excluded.{0}", column));
  }
  return join(parts, ", ");
}

const std::string& commit_statement() {
  static const std::string sql = fmt::format(
      kCommit, fmt::arg("agent_columns", assignments(columns_of<Agent>(), {"id"})),
      fmt::arg("task_columns", assignments(columns_of<Board, Job>(), {"id", "last_activity"})),
      fmt::arg("allocation_columns", assignments(columns_of<Allocation>(), {"task_id", "number"})));
  return sql;
}

}  // namespace

StateTables::StateTables(DatabaseConfig config) : config_(std::move(config)) {
  Connection connection(config_);
  migrate(connection);
  skip_ids_lost_in_restore(connection);
  cluster_id_ = connection.query("SELECT to_jsonb(id) FROM cluster").at(0);
  local_address_ = connection.local_address();
}

void StateTables::connect() {
  connection_.reset();
  answer_timeout_ = kLeaseTime;
  connection_.emplace(config_, [this](Duration waited) { return waited < answer_timeout_; });
  connection_->execute("LISTEN tbhub_accounts; LISTEN tbhub_state");
}

Notifications StateTables::take_changes() {
  Notifications notifications;
  const Strings payloads = connection_->take_notifications();
  for (const std::string& payload : std::set(payloads.begin(), payloads.end())) {
    const std::string table = payload.substr(0, payload.find(' '));
    const std::string key = payload.substr(std::min(table.size() + 1, payload.size()));
    if (table == "tasks") notifications.tasks.push_back(key);
    if (table == "agents") notifications.agents.push_back(key);
    if (table == "users") notifications.users.push_back(key);
    if (table == "workspaces") notifications.workspaces = true;
    if (table == "credentials") notifications.credentials.push_back(key);
  }
  return notifications;
}

Tasks StateTables::load_tasks(const Strings& ids) {
  answer_timeout_ = ids.empty() ? kLoadTimeout : kLeaseTime;
  Tasks tasks;
  // Rows are parsed one at a time, because parsed JSON takes many times the room of its text.
  for (const Strings& row : connection_->query_bytes(R"(
      SELECT row_to_json(b)::text FROM (
        SELECT t.*, u.name AS owner_name, (
          SELECT json_agg(a ORDER BY a.number) FROM allocations a
          WHERE a.task_id = t.id AND (a.state <> 'TERMINATED' OR t.kind = 'job'
            OR a.number = (SELECT max(number) FROM allocations WHERE task_id = t.id))) AS allocations
        FROM tasks t JOIN users u ON u.id = t.owner_id WHERE $1::uuid[] = '{}' OR t.id = ANY ($1)) b)",
                                                     {array_parameter(ids)})) {
    const Json task = Json::parse(row.at(0));
    task["kind"] == "job" ? tasks.jobs.push_back(job_of(task)) : tasks.boards.push_back(board_of(task));
  }
  answer_timeout_ = kLeaseTime;
  return tasks;
}

std::vector<Agent> StateTables::load_agents(const Strings& ids) {
  std::vector<Agent> agents;
  for (const Json& row :
       connection_->query("SELECT to_jsonb(a) FROM agents a WHERE $1::text[] = '{}' OR id = ANY ($1)",
                          {array_parameter(ids)}))
    agents.push_back(agent_of(row));
  return agents;
}

Lease StateTables::lease() {
  // PostgreSQL hides when another role's session began, so a null start counts as a match.
  const std::string sql = fmt::format(
      "SELECT to_jsonb(lease) || jsonb_build_object('is_held', EXISTS (SELECT {} AND ({}) IS NOT false)) "
      "FROM lease",
      kHolder, kSameStart);
  const Json row = connection_->query(sql).at(0);
  return {row["epoch"], row["beat"], row["is_held"], row["holder"].get<Peer>()};
}

std::optional<std::int64_t> StateTables::take_lease(const Lease& seen, const Peer& self) {
  const Strings unmoved{std::to_string(seen.epoch), std::to_string(seen.beat)};
  // A holder that was cut off in the middle of a write may still have the row locked.
  connection_->query(fmt::format("SELECT (SELECT count(pg_terminate_backend(a.pid)) {} AND {}) FROM lease "
                                 "WHERE epoch = $1 AND beat = $2",
                                 kHolder, kSameStart),
                     unmoved);
  // The epoch includes the time, so it rises even after a restore from a backup. A session gets its own
  // notification after all earlier ones, and before its answer.
  const std::vector<Json> taken = connection_->query(R"(
      WITH taken AS (
        UPDATE lease SET epoch = greatest(epoch + 1, (extract(epoch FROM now()) * 1000)::bigint), holder = $3,
          (backend_pid, backend_start) = (SELECT pid, backend_start FROM pg_stat_get_activity(pg_backend_pid()))
        WHERE epoch = $1 AND beat = $2 RETURNING epoch)
      SELECT epoch FROM taken, pg_notify('tbhub_state', 'lease'))",
                                                     {unmoved[0], unmoved[1], parameter(self)});
  if (taken.empty()) return std::nullopt;
  // The commit's plan is cached, so it must not be one that suits only the small tables of a new cluster.
  connection_->execute(
      "UNLISTEN tbhub_state; SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off");
  return taken.front();
}

bool StateTables::commit(std::int64_t epoch, const Peer& self, const Changes& changes) {
  if (changes.empty())
    return connection_->run_prepared("beat", kBeat, {std::to_string(epoch), parameter(self)}) == 1;
  Json agents = Json::array();
  Json tasks = Json::array();
  Json allocations = Json::array();
  Json logs = Json::array();
  for (const Agent* agent : changes.agents) agents.push_back(row_of(*agent));
  const auto add = [&](const auto* task) {
    tasks.push_back(row_of(*task));
    for (const Allocation& allocation : task->allocations) allocations.push_back(row_of(allocation));
  };
  std::ranges::for_each(changes.boards, add);
  std::ranges::for_each(changes.jobs, add);
  for (const Allocation& allocation : changes.retired) allocations.push_back(row_of(allocation));
  for (const TaskLog& log : changes.logs) logs.push_back(row_of(log));
  auto [log_counts, log_positions] = log_progress_of(changes);
  return connection_->run_prepared(
             "commit", commit_statement(),
             {std::to_string(epoch), parameter(self), parameter(std::move(agents)),
              parameter(std::move(tasks)), parameter(std::move(allocations)), parameter(std::move(logs)),
              parameter(changes.deleted_tasks), parameter(changes.deleted_agents),
              parameter(std::move(log_counts)), parameter(std::move(log_positions))}) == 1;
}

}  // namespace tbhub::master
