#include <nlohmann/json.hpp>

#include <limits>

#include "common/base/log.hpp"
#include "master/logs/log_tables.hpp"
#include "master/logs/routes.hpp"

namespace tbhub::master {
namespace {

constexpr std::array<std::string_view, 3> kLevelNames{"INFO", "WARNING", "ERROR"};

std::string line_of(const TaskLog& entry, bool is_of_job) {
  const std::string time = format_time(from_micros(entry.line.time_us));
  const std::string_view level = kLevelNames.at(static_cast<std::size_t>(entry.line.level));
  const std::string text = printable(entry.line.text);
  Json result{{"id", std::to_string(entry.number)},
              {"taskId", entry.task_id},
              {"allocationId", fmt::format("{}.{}", entry.task_id, entry.allocation)},
              {"agentId", entry.agent_id},
              {"source", entry.agent_id.empty() ? "master" : "agent"},
              {"timestamp", time},
              {"level", fmt::format("LOG_LEVEL_{}", level)},
              {"log", text + "\n"},
              {"message", fmt::format("[{}Z] {} || {}: {}\n", time.substr(0, time.find('.')),
                                      entry.agent_id.empty() ? "master" : entry.agent_id, level, text)}};
  if (is_of_job && !entry.agent_id.empty()) result["rankId"] = entry.allocation - 1;
  return dump_json({{"result", result}}) + "\n";
}

std::optional<Time> time_in(const http::Query& query, std::string_view name) {
  const std::string text = query.get(name);
  const std::optional<Time> time = parse_time(text);
  if (!text.empty() && (!time || *time < Time())) {
    throw Error(Code::InvalidArgument, "{}: expected a time such as 2030-01-31T12:00:00Z, not {}", name,
                quote(text));
  }
  return time;
}

LogFilter read_log_filter(const http::Query& query, const std::string& task_id) {
  LogFilter filter{.agent_ids = query.all("agentIds"),
                   .allocation_ids = query.all("containerIds"),
                   .sources = query.all("sources"),
                   .before = time_in(query, "timestampBefore"),
                   .after = time_in(query, "timestampAfter")};
  for (const std::string& name : query.all("levels"))
    filter.levels.push_back(lower(name.substr(name.rfind('_') + 1)));
  for (const std::string& rank : query.all("rankIds"))
    filter.allocation_ids.push_back(fmt::format(
        "{}.{}", task_id, std::min<std::int64_t>(parse_integer(rank).value_or(-1), kMaxRanks) + 1));
  return filter;
}

/// Sends a task's log a page at a time. While the stream waits for more, it holds no thread and no database
/// connection.
class LogStream final : public http::BodyStream, public std::enable_shared_from_this<LogStream> {
 public:
  LogStream(const LogServices& services, const Call& call, const Task& task)
      : services_(services),
        directory_(call.directory()),
        caller_(call.caller),
        task_id_(task.id),
        is_job_(call.directory().job(task.id)) {
    const http::Query query = call.query();
    filter_ = read_log_filter(query, task.id);
    follow_ = query.flag("follow");
    range_ = {.above = query.count("offset"),
              .through = task.log_count,
              .newest_first = upper(query.get("orderBy")).ends_with("DESC")};
    if (const std::int64_t tail = query.count("tail"); tail > 0)
      range_.above =
          std::max(range_.above, LogTables(services_.database).start_of_tail(task.id, task.log_count, tail));
    if (const std::int64_t limit = query.count("limit"); limit > 0) remaining_ = limit;
    // `det` reverses these lines, so it shows nothing until the stream ends.
    if (range_.newest_first) follow_ = false;
  }

  void next(std::function<void(Piece)> deliver) override {
    const Lock lock(mutex_);
    deliver_ = std::move(deliver);
    schedule();
  }

 private:
  void schedule() REQUIRES(mutex_) {
    if (!services_.workers.submit({client_of(caller_)}, [self = shared_from_this()] { self->produce(); }))
      send({.failed = true});
  }

  void send(Piece piece) REQUIRES(mutex_) {
    if (deliver_) std::exchange(deliver_, {})(std::move(piece));
  }

  void produce() {
    const Lock lock(producing_);
    std::optional<Piece> piece;
    try {
      piece = read_or_watch();
    } catch (const Error& error) {
      log::warning("cannot read the log of {}: {}", task_id_, error.what());
      piece = {.failed = true};
    }
    const Lock held(mutex_);
    if (piece) send(std::move(*piece));
  }

  std::optional<Piece> read_or_watch() REQUIRES(producing_) {
    subscription_.reset();
    const TaskPtr task = directory_.task(task_id_);
    if (!task) return Piece{.last = true};
    if (follow_) range_.through = task->log_count;
    const bool has_ended =
        is_job_ ? task->ended_at.has_value() : task->allocations.back().state == AllocationState::Terminated;
    Piece piece = read_page();
    piece.last = remaining_ == 0 || (range_.empty() && (!follow_ || has_ended));
    if (piece.last || !piece.bytes.empty() || !range_.empty()) return piece;
    // Only the first change schedules a read, so that each piece that is asked for is read once.
    subscription_ =
        directory_.watch(task, [weak = weak_from_this(), fired = std::make_shared<std::atomic<bool>>(false)] {
          const std::shared_ptr<LogStream> self = weak.lock();
          if (!self || fired->exchange(true)) return;
          const Lock lock(self->mutex_);
          self->schedule();
        });
    return std::nullopt;
  }

  Piece read_page() REQUIRES(producing_) {
    Piece piece;
    if (range_.empty()) return piece;
    const std::int64_t most_bytes = services_.load.piece_bytes(caller_);
    // A line takes at least twice its text in a reply.
    for (const TaskLog& line :
         LogTables(services_.database).read_some(task_id_, filter_, range_, most_bytes / 2)) {
      if (remaining_ == 0) break;
      if (std::ssize(piece.bytes) >= most_bytes) {
        range_.resume_at(line.number);
        break;
      }
      piece.bytes += line_of(line, is_job_);
      --remaining_;
    }
    return services_.load.hold_piece(caller_, std::move(piece));
  }

  const LogServices& services_;
  const Directory& directory_;
  Caller caller_;
  std::string task_id_;
  bool is_job_;
  LogFilter filter_;
  bool follow_ = false;
  /// The I/O thread takes this lock, so it is never held for long.
  Mutex mutex_;
  std::function<void(Piece)> deliver_ GUARDED_BY(mutex_);
  /// Only workers take this lock.
  Mutex producing_;
  LogRange range_ GUARDED_BY(producing_);
  std::int64_t remaining_ GUARDED_BY(producing_) = std::numeric_limits<std::int64_t>::max();
  std::shared_ptr<void> subscription_ GUARDED_BY(producing_);
};

http::Response get_task_logs(const LogServices& services, const Call& call) {
  http::Response response = http::json_response("");
  response.stream = std::make_shared<LogStream>(services, call, *call.task());
  return response;
}

}  // namespace

RouteTable<LogServices> log_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"GET", "/api/v1/tasks/{id}/logs", Viewer, Worker, Retry}, get_task_logs},
  };
}

}  // namespace tbhub::master
