#include "master/core/tables/task_rows.hpp"

#include "common/protocol/json.hpp"
#include "master/core/database/columns.hpp"
#include "master/core/model/stored_json.hpp"

namespace tbhub::master {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(LaunchKey, key, body, reused)

namespace {

Json task_row(const Task& task) {
  return {{"id", task.id},
          {"name", task.name},
          {"owner_id", task.owner_id},
          {"workspace_id", task.workspace_id},
          {"launch_keys", task.launch_keys},
          {"created_at", format_time(task.created_at)},
          {"exit_reason", to_string(task.exit_reason)},
          {"exit_message", task.exit_message},
          {"ended_at", time_column(task.ended_at)},
          {"log_count", task.log_count}};
}

Task task_in(const Json& row) {
  Task task{.id = row["id"],
            .name = row["name"],
            .owner_id = row["owner_id"],
            .owner_name = row["owner_name"],
            .workspace_id = row["workspace_id"],
            .launch_keys = row["launch_keys"].get<std::vector<LaunchKey>>(),
            .created_at = read_time(row["created_at"]),
            .exit_reason = parse_exit_reason(row["exit_reason"].get<std::string>()),
            .exit_message = row["exit_message"],
            .ended_at = read_optional_time(row["ended_at"]),
            .log_count = row["log_count"]};
  for (const Json& allocation : row["allocations"]) task.allocations.push_back(allocation_of(allocation));
  return task;
}

}  // namespace

Json row_of(const Board& board) {
  Json row = task_row(board);
  row.update({{"kind", "tensorboard"},
              {"sources", board.sources},
              {"config", board.config},
              {"fingerprint", board.fingerprint},
              {"last_activity", format_time(board.last_activity)},
              {"crashes", board.crashes},
              {"raised_memory", board.raised_memory},
              {"runtime_us", board.runtime.count()},
              {"was_shared", board.was_shared}});
  return row;
}

Json row_of(const Job& job) {
  Json row = row_of(Board{job});
  row.update(
      {{"kind", "job"},
       {"config", *job.spec},
       {"job_state",
        {{"exit_code", job.exit_code}, {"captures", job.captures}, {"is_monitored", job.is_monitored}}}});
  return row;
}

Json row_of(const Allocation& allocation) {
  const bool is_rank = allocation.port != 0 || !allocation.gpus.empty();
  return {{"task_id", allocation.task_id},
          {"rank_state", is_rank ? Json{{"gpus", allocation.gpus}, {"port", allocation.port}} : Json()},
          {"gateway", allocation.gateway.port == 0 ? Json() : Json(allocation.gateway)},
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
          {"logs_received", allocation.logs_received},
          {"hands_over", allocation.hands_over}};
}

Json row_of(const TaskLog& log) {
  return {{"task_id", log.task_id},
          {"number", log.number},
          {"allocation", log.allocation},
          {"agent_id", log.agent_id},
          {"time", format_time(from_micros(log.line.time_us))},
          {"level", log.line.level},
          {"text", log.line.text},
          {"batch", log.batch == 0 ? Json() : Json(log.batch)},
          {"line_count", log.line_count}};
}

Json row_of(const Agent& agent) {
  return {{"id", agent.id},
          {"key_digest", agent.key_digest},
          {"info", agent.info},
          {"enabled", agent.enabled},
          {"draining", agent.draining},
          {"reachable", agent.reachable},
          {"registered_at", format_time(agent.registered_at)}};
}

Allocation allocation_of(const Json& row) {
  const Json rank = row["rank_state"].is_null() ? Json::object() : row["rank_state"];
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
          .logs_received = row["logs_received"],
          .hands_over = row["hands_over"],
          .gateway = row["gateway"].is_null() ? protocol::GatewayAddress()
                                              : row["gateway"].get<protocol::GatewayAddress>(),
          .gpus = rank.value("gpus", Strings()),
          .port = rank.value("port", 0)};
}

Board board_of(const Json& row) {
  Board board{task_in(row), row["sources"].get<std::vector<Source>>(), row["config"].get<BoardConfig>(),
              row["fingerprint"], read_time(row["last_activity"])};
  board.crashes = row["crashes"];
  board.raised_memory = row["raised_memory"];
  board.runtime = Duration(row["runtime_us"].get<std::int64_t>());
  board.was_shared = row["was_shared"] == true;
  return board;
}

Job job_of(const Json& row) {
  const Json& state = row["job_state"];
  return {task_in(row), std::make_shared<JobSpec>(row["config"].get<JobSpec>()), state.at("exit_code"),
          state.at("captures").get<std::vector<Capture>>(), state.at("is_monitored")};
}

Agent agent_of(const Json& row) {
  return {.id = row["id"],
          .key_digest = row["key_digest"],
          .info = row["info"].get<protocol::AgentInfo>(),
          .registered_at = read_time(row["registered_at"]),
          .enabled = row["enabled"],
          .draining = row["draining"],
          .reachable = row["reachable"]};
}

}  // namespace tbhub::master
