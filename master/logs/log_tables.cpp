#include "master/logs/log_tables.hpp"

#include "common/protocol/json.hpp"
#include "master/core/database/columns.hpp"
#include "master/core/model/stored_json.hpp"

namespace tbhub::master {
namespace {

/// A read ends with the row that brings it to this many lines.
constexpr int kLinesPerRead = 1000;

std::string lines_column(const std::vector<protocol::LogLine>& lines) {
  std::string text;
  for (const protocol::LogLine& line : lines) {
    fmt::format_to(std::back_inserter(text), "{}[{},{},{}]", text.empty() ? '[' : ',', line.time_us,
                   static_cast<int>(line.level), json_string(line.text));
  }
  return text + "]";
}

/// The lines that a row stands for, oldest first. `batch` is its batch's text, or empty.
std::vector<TaskLog> lines_of(const Json& row, const std::string& batch) {
  TaskLog last{.task_id = row["task_id"],
               .number = row["number"],
               .allocation = row["allocation"],
               .agent_id = row["agent_id"],
               .line = {to_micros(read_time(row["time"])), row["level"], row["text"]}};
  if (row["batch"].is_null()) return {last};
  if (batch.empty()) {
    last.line.level = protocol::LogLevel::Warning;
    last.line.text = "Lines are left out here, because a long log keeps only its beginning and its end";
    return {last};
  }
  const Json stored = Json::parse(batch);
  std::vector<TaskLog> lines(std::min(row["span"].get<std::size_t>(), stored.size()), last);
  for (std::size_t later = 0; later < lines.size(); ++later) {
    const Json& line = stored[stored.size() - 1 - later];
    TaskLog& entry = lines[lines.size() - 1 - later];
    entry.number -= static_cast<std::int64_t>(later);
    entry.line = {line[0], static_cast<protocol::LogLevel>(line[1].get<int>()), line[2]};
  }
  return lines;
}

/// Applies the parts of a filter that can differ within a batch.
bool passes(const protocol::LogLine& line, const LogFilter& filter) {
  const Time time = from_micros(line.time_us);
  return time > filter.after.value_or(Time::min()) && time <= filter.before.value_or(Time::max()) &&
         (filter.levels.empty() || contains(filter.levels, Json(line.level).get<std::string>()));
}

}  // namespace

std::vector<std::int64_t> LogTables::add(const std::vector<LogBatch>& batches) {
  Json heads = Json::array();
  Strings texts;
  for (const LogBatch& batch : batches) {
    heads.push_back({{"task_id", batch.task_id},
                     {"allocation", batch.allocation},
                     {"time", format_time(from_micros(batch.lines.back().time_us))}});
    texts.push_back(lines_column(batch.lines));
  }
  // JSON text has no line break of its own, so the batches need no second round of escapes.
  const std::vector<Json> keys = pool_.query(R"(
      WITH given AS (
        SELECT * FROM ROWS FROM (jsonb_to_recordset($1) AS (task_id uuid, allocation integer, time timestamptz),
                                 unnest(string_to_array($2 COLLATE "C", E'\n')))
          WITH ORDINALITY AS g (task_id, allocation, time, lines, place)
      ), added AS (
        INSERT INTO log_batches (task_id, allocation, end_byte, time, lines)
        SELECT task_id, allocation, octet_length(lines) + coalesce(
          (SELECT max(end_byte) FROM log_batches b WHERE b.task_id = g.task_id AND b.allocation = g.allocation), 0),
          time, lines
        FROM given g WHERE EXISTS (SELECT FROM tasks WHERE id = g.task_id)
        RETURNING task_id, allocation, end_byte)
      SELECT coalesce(end_byte, 0) FROM given LEFT JOIN added USING (task_id, allocation) ORDER BY place)",
                                             {parameter(std::move(heads)), join(texts, "\n")});
  return Json(keys).get<std::vector<std::int64_t>>();
}

void LogTables::drop_middle(const LogBatch& batch, std::int64_t key) {
  if (key <= 2 * batch.kept_bytes) return;
  // The last row of the middle stays to mark the gap, so a reader who has fallen behind sees the gap too.
  pool_.query(R"(
      WITH batches AS (
        DELETE FROM log_batches WHERE task_id = $1 AND allocation = $2 AND end_byte > $3 AND end_byte <= $4)
      DELETE FROM task_logs WHERE task_id = $1 AND allocation = $2 AND batch > $3 AND batch < (
        SELECT max(batch) FROM task_logs WHERE task_id = $1 AND allocation = $2 AND batch <= $4))",
              {batch.task_id, std::to_string(batch.allocation), std::to_string(batch.kept_bytes),
               std::to_string(key - batch.kept_bytes)});
}

std::vector<TaskLog> LogTables::read_some(const std::string& task_id, const LogFilter& filter,
                                          LogRange& range, std::int64_t bytes) {
  // The last row that holds a line of the range may have a number past it.
  const std::string sql = fmt::format(R"(
      WITH page AS (
        SELECT *, coalesce(line_count, 1) AS span FROM task_logs
        WHERE task_id = $1 AND number > $2 AND number - coalesce(line_count, 1) < $3
          AND number <= coalesce((SELECT min(number) FROM task_logs WHERE task_id = $1 AND number >= $3), $3)
          AND ($4::jsonb = '[]' OR $4 ? agent_id)
          AND ($5::jsonb = '[]' OR $5 ? (task_id || '.' || allocation))
          AND ($6::jsonb = '[]' OR $6 ? CASE agent_id WHEN '' THEN 'master' ELSE 'agent' END)
        ORDER BY number {0} LIMIT {1})
      SELECT head::text, coalesce(lines, '') FROM (
        SELECT to_jsonb(p) AS head, number, lines, sum(span) OVER earlier AS lines_before,
               sum(coalesce(octet_length(lines), 0)) OVER earlier AS bytes_before
        FROM page p LEFT JOIN log_batches b ON (b.task_id, b.allocation, b.end_byte) = ($1, p.allocation, p.batch)
        WINDOW earlier AS (ORDER BY number {0} ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)) counted
      WHERE lines_before IS NULL OR (lines_before < {1} AND bytes_before < {2}) ORDER BY number {0})",
                                      range.newest_first ? "DESC" : "ASC", kLinesPerRead, bytes);
  const LogRange asked = range;
  const std::vector<Strings> rows = pool_.query_bytes(
      sql, {task_id, std::to_string(range.above), std::to_string(range.through), parameter(filter.agent_ids),
            parameter(filter.allocation_ids), parameter(filter.sources)});
  std::vector<TaskLog> found;
  for (const Strings& row : rows) {
    const Json head = Json::parse(row[0]);
    std::vector<TaskLog> lines = lines_of(head, row[1]);
    if (range.newest_first) {
      std::ranges::reverse(lines);
      range.through = std::min(range.through, lines.front().number - head["span"].get<std::int64_t>());
    } else {
      range.above = std::min(lines.back().number, range.through);
    }
    for (TaskLog& entry : lines) {
      if (entry.number > asked.above && entry.number <= asked.through && passes(entry.line, filter))
        found.push_back(std::move(entry));
    }
  }
  if (range.above == asked.above && range.through == asked.through) range.above = range.through;
  return found;
}

std::int64_t LogTables::start_of_tail(const std::string& task_id, std::int64_t through, std::int64_t count) {
  const std::vector<Json> rows = pool_.query(R"(
      SELECT number - ($3 - (lines_from_here - coalesce(line_count, 1))) FROM (
        SELECT number, line_count, sum(coalesce(line_count, 1)) OVER (ORDER BY number DESC) AS lines_from_here
        FROM task_logs WHERE task_id = $1 AND number <= $2 ORDER BY number DESC) newest
      WHERE lines_from_here >= $3 LIMIT 1)",
                                             {task_id, std::to_string(through), std::to_string(count)});
  return rows.empty() ? 0 : rows.front().get<std::int64_t>();
}

void LogTables::clear(const Strings& task_ids) {
  for (bool more = true; more;) {
    more = pool_
               .query(R"(
      WITH lines AS (
        DELETE FROM task_logs WHERE ctid = ANY (ARRAY(SELECT ctid FROM task_logs WHERE task_id = ANY ($1) LIMIT 50000))
        RETURNING 1
      ), batches AS (
        DELETE FROM log_batches WHERE ctid = ANY (ARRAY(SELECT ctid FROM log_batches WHERE task_id = ANY ($1) LIMIT 2000))
        RETURNING 1)
      SELECT to_jsonb((SELECT count(*) FROM lines) = 50000 OR (SELECT count(*) FROM batches) = 2000))",
                      {array_parameter(task_ids)})
               .at(0);
  }
}

bool LogTables::prune(Time before) {
  // Batches go last, since a row without its batch would show as a dropped middle.
  return pool_
      .query(R"(
      WITH lines AS (
        DELETE FROM task_logs WHERE ctid = ANY (ARRAY(SELECT ctid FROM task_logs WHERE time < $1 LIMIT 10000))
        RETURNING 1
      ), batches AS (
        DELETE FROM log_batches WHERE (SELECT count(*) FROM lines) < 10000
          AND ctid = ANY (ARRAY(SELECT ctid FROM log_batches WHERE time < $1 LIMIT 2000))
        RETURNING 1)
      SELECT to_jsonb(EXISTS (SELECT FROM lines) OR EXISTS (SELECT FROM batches)))",
             {format_time(before)})
      .at(0);
}

}  // namespace tbhub::master
