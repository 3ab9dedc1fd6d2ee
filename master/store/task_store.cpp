#include "master/store/task_store.hpp"

#include "common/base/error.hpp"
#include "common/protocol/json.hpp"
#include "master/model/stored_json.hpp"
#include "master/store/rows.hpp"

namespace tbhub::master {
namespace {

// One statement is one transaction and one round trip, however many rows changed.
constexpr std::string_view kCommit = R"(
  WITH saved_agents AS (
    INSERT INTO agents SELECT * FROM jsonb_populate_recordset(NULL::agents, $1)
    ON CONFLICT (id) DO UPDATE SET
      key_digest = excluded.key_digest, info = excluded.info, enabled = excluded.enabled,
      draining = excluded.draining
  ), saved_tasks AS (
    INSERT INTO tasks SELECT * FROM jsonb_populate_recordset(NULL::tasks, $2)
    ON CONFLICT (id) DO UPDATE SET
      sources = excluded.sources, config = excluded.config, fingerprint = excluded.fingerprint,
      last_activity = excluded.last_activity, exit_reason = excluded.exit_reason, exit_message = excluded.exit_message,
      ended_at = excluded.ended_at, crashes = excluded.crashes,
      raised_memory = excluded.raised_memory, log_count = excluded.log_count,
      runtime_us = excluded.runtime_us
  ), saved_allocations AS (
    INSERT INTO allocations SELECT * FROM jsonb_populate_recordset(NULL::allocations, $3)
    ON CONFLICT (task_id, number) DO UPDATE SET
      state = excluded.state, agent_id = excluded.agent_id, ready_at = excluded.ready_at,
      ended_at = excluded.ended_at, exit_reason = excluded.exit_reason, exit_message = excluded.exit_message,
      logs_received = excluded.logs_received
  ), saved_logs AS (
    INSERT INTO task_logs SELECT * FROM jsonb_populate_recordset(NULL::task_logs, $4) ON CONFLICT DO NOTHING
  ), deleted_tasks AS (
    DELETE FROM tasks WHERE id = ANY (ARRAY(SELECT jsonb_array_elements_text($5)::uuid))
  )
  DELETE FROM agents WHERE $6::jsonb ? id)";

Json row_of(const Board& board) {
  return {{"id", board.id},
          {"kind", "tensorboard"},
          {"name", board.name},
          {"owner_id", board.owner_id},
          {"workspace_id", board.workspace_id},
          {"sources", board.sources},
          {"config", board.config},
          {"fingerprint", board.fingerprint},
          {"created_at", format_time(board.created_at)},
          {"last_activity", format_time(board.last_activity)},
          {"exit_reason", to_string(board.exit_reason)},
          {"exit_message", board.exit_message},
          {"ended_at", time_column(board.ended_at)},
          {"crashes", board.crashes},
          {"raised_memory", board.raised_memory},
          {"runtime_us", board.runtime.count()},
          {"log_count", board.log_count}};
}

Json row_of(const Allocation& allocation) {
  return {{"task_id", allocation.task_id},
          {"number", allocation.number},
          {"state", to_string(allocation.state)},
          {"agent_id", allocation.agent_id},
          {"memory_limit", allocation.memory_limit},
          {"memory_reservation", allocation.memory_reservation},
          {"queued_at", format_time(allocation.queued_at)},
          {"not_before", format_time(allocation.not_before)},
          {"ready_at", time_column(allocation.ready_at)},
          {"ended_at", time_column(allocation.ended_at)},
          {"exit_reason", to_string(allocation.exit_reason)},
          {"exit_message", allocation.exit_message},
          {"logs_received", allocation.logs_received}};
}

Json row_of(const TaskLog& log) {
  return {{"task_id", log.task_id},
          {"number", log.number},
          {"allocation", log.allocation},
          {"agent_id", log.agent_id},
          {"time", format_time(from_micros(log.line.time_us))},
          {"level", log.line.level},
          {"text", log.line.text}};
}

Json row_of(const Agent& agent) {
  return {{"id", agent.id},
          {"key_digest", agent.key_digest},
          {"info", agent.info},
          {"enabled", agent.enabled},
          {"draining", agent.draining},
          {"registered_at", format_time(agent.registered_at)}};
}

Allocation allocation_of(const Json& row) {
  return {.task_id = row["task_id"],
          .number = row["number"],
          .state = parse_allocation_state(row["state"].get<std::string>()),
          .agent_id = row["agent_id"],
          .memory_limit = row["memory_limit"],
          .memory_reservation = row["memory_reservation"],
          .queued_at = read_time(row["queued_at"]),
          .not_before = read_time(row["not_before"]),
          .ready_at = read_optional_time(row["ready_at"]),
          .ended_at = read_optional_time(row["ended_at"]),
          .exit_reason = parse_exit_reason(row["exit_reason"].get<std::string>()),
          .exit_message = row["exit_message"],
          .logs_received = row["logs_received"]};
}

Board board_of(const Json& row) {
  Board board{.id = row["id"],
              .name = row["name"],
              .owner_id = row["owner_id"],
              .owner_name = row["owner_name"],
              .workspace_id = row["workspace_id"],
              .sources = row["sources"].get<std::vector<Source>>(),
              .config = row["config"].get<BoardConfig>(),
              .fingerprint = row["fingerprint"],
              .created_at = read_time(row["created_at"]),
              .last_activity = read_time(row["last_activity"]),
              .exit_reason = parse_exit_reason(row["exit_reason"].get<std::string>()),
              .exit_message = row["exit_message"],
              .ended_at = read_optional_time(row["ended_at"]),
              .crashes = row["crashes"],
              .raised_memory = row["raised_memory"],
              .runtime = Duration(row["runtime_us"].get<std::int64_t>()),
              .log_count = row["log_count"]};
  for (const Json& allocation : row["allocations"]) board.allocations.push_back(allocation_of(allocation));
  return board;
}

}  // namespace

StateStore::StateStore(DatabaseConfig config) : config_(std::move(config)) { migrate(connection()); }

Connection& StateStore::connection() {
  if (connection_ && connection_->is_open()) return *connection_;
  connection_.reset();
  Connection fresh(config_);
  // If only our end of the last connection broke, its server process still holds the lock.
  const std::string backend = "pid || ' ' || extract(epoch FROM backend_start)";
  fresh.query(
      fmt::format("SELECT to_jsonb(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE {} = $1", backend),
      {backend_});
  backend_ = fresh
                 .query(fmt::format("SELECT to_jsonb({}) FROM pg_stat_activity WHERE pid = pg_backend_pid()",
                                    backend))
                 .at(0);
  try {
    // The wait lets the server's keep-alives notice that a master's machine has died.
    fresh.execute(
        "SET lock_timeout = '12s'; SELECT pg_advisory_lock(hashtext('tbhub master')); RESET lock_timeout");
  } catch (const Error&) {
    if (!fresh.is_open()) throw;
    throw Error(Code::FailedPrecondition, "another master is using the database {}; stop it first",
                config_.name);
  }
  return connection_.emplace(std::move(fresh));
}

std::string StateStore::cluster_id() { return connection().query("SELECT to_jsonb(id) FROM cluster").at(0); }

std::vector<Board> StateStore::load_boards() {
  std::vector<Board> boards;
  for (const Json& row : connection().query(R"(
      SELECT to_jsonb(t) || jsonb_build_object('owner_name', u.name, 'allocations', (
        SELECT jsonb_agg(a ORDER BY a.number) FROM allocations a
        WHERE a.task_id = t.id AND (a.state <> 'TERMINATED'
          OR a.number = (SELECT max(number) FROM allocations WHERE task_id = t.id))))
      FROM tasks t JOIN users u ON u.id = t.owner_id)")) {
    boards.push_back(board_of(row));
  }
  return boards;
}

std::vector<Agent> StateStore::load_agents() {
  std::vector<Agent> agents;
  for (const Json& row : connection().query("SELECT to_jsonb(a) FROM agents a")) {
    agents.push_back({.id = row["id"],
                      .key_digest = row["key_digest"],
                      .info = row["info"].get<protocol::AgentInfo>(),
                      .registered_at = read_time(row["registered_at"]),
                      .enabled = row["enabled"],
                      .draining = row["draining"]});
  }
  return agents;
}

void StateStore::commit(const Changes& changes) {
  Json agents = Json::array();
  Json tasks = Json::array();
  Json allocations = Json::array();
  Json logs = Json::array();
  for (const Agent* agent : changes.agents) agents.push_back(row_of(*agent));
  for (const Board* board : changes.boards) {
    tasks.push_back(row_of(*board));
    for (const Allocation& allocation : board->allocations) allocations.push_back(row_of(allocation));
  }
  for (const Allocation& allocation : changes.retired) allocations.push_back(row_of(allocation));
  for (const TaskLog& log : changes.logs) logs.push_back(row_of(log));
  connection().query(
      std::string(kCommit),
      {parameter(std::move(agents)), parameter(std::move(tasks)), parameter(std::move(allocations)),
       parameter(std::move(logs)), parameter(changes.deleted_boards), parameter(changes.deleted_agents)});
}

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

}  // namespace tbhub::master
