#include "master/core/tables/task_rows.hpp"

#include "master/core/model/fingerprint.hpp"
#include "master/core/model/stored_json.hpp"

namespace tbhub::master {

Json row_of(const Board& board) {
  Json row = board;
  row["kind"] = "tensorboard";
  return row;
}

Json row_of(const Job& job) {
  Json row = job;
  row["kind"] = "job";
  // Jobs share the table with boards, whose columns may not be null.
  row.update({{"sources", Json::array()},
              {"fingerprint", ""},
              {"last_activity", format_time({})},
              {"crashes", 0},
              {"raised_memory", 0},
              {"runtime_us", 0},
              {"was_shared", false}});
  return row;
}

Json row_of(const Allocation& allocation) { return allocation; }

Json row_of(const Agent& agent) { return agent; }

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

Allocation allocation_of(const Json& row) { return row.get<Allocation>(); }

Board board_of(const Json& row) {
  auto board = row.get<Board>();
  migrate_fingerprint(board);
  return board;
}

Job job_of(const Json& row) { return row.get<Job>(); }

Agent agent_of(const Json& row) { return row.get<Agent>(); }

}  // namespace tbhub::master
