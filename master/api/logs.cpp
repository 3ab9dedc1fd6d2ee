#include <nlohmann/json.hpp>

#include "master/api/handlers.hpp"
#include "master/store/task_history.hpp"

namespace tbhub::master::api {
namespace {

constexpr std::int64_t kLinesPerPiece = 500;
constexpr std::array<std::string_view, 3> kLevelNames{"INFO", "WARNING", "ERROR"};

std::string line_of(const TaskLog& entry) {
  const std::string time = format_time(from_micros(entry.line.time_us));
  const std::string_view level = kLevelNames.at(static_cast<std::size_t>(entry.line.level));
  const std::string text = printable(entry.line.text);
  const Json result{
      {"id", std::to_string(entry.number)},
      {"taskId", entry.task_id},
      {"allocationId", fmt::format("{}.{}", entry.task_id, entry.allocation)},
      {"agentId", entry.agent_id},
      {"source", entry.agent_id.empty() ? "master" : "agent"},
      {"timestamp", time},
      {"level", fmt::format("LOG_LEVEL_{}", level)},
      {"log", text + "\n"},
      {"message", fmt::format("[{}Z] {} || {}: {}\n", time.substr(0, time.find('.')),
                              entry.agent_id.empty() ? "master" : entry.agent_id, level, text)}};
  return dump_json({{"result", result}}) + "\n";
}

std::optional<Time> read_time(const http::Query& query, std::string_view name) {
  const std::string text = query.get(name);
  const std::optional<Time> time = parse_time(text);
  if (!text.empty() && (!time || *time < Time())) {
    throw Error(Code::InvalidArgument, "{}: expected a time such as 2030-01-31T12:00:00Z, not {}", name,
                quote(text));
  }
  return time;
}

LogFilter read_filter(const http::Query& query) {
  LogFilter filter{.agent_ids = query.all("agentIds"),
                   .allocation_ids = query.all("containerIds"),
                   .sources = query.all("sources"),
                   .before = read_time(query, "timestampBefore"),
                   .after = read_time(query, "timestampAfter")};
  for (const std::string& name : query.all("levels"))
    filter.levels.push_back(lower(name.substr(name.rfind('_') + 1)));
  return filter;
}

/// Sends a task's log a page at a time. While it follows, it holds no thread and no connection.
class LogStream final : public http::BodyStream, public std::enable_shared_from_this<LogStream> {
 public:
  LogStream(const Call& call, const Board& board) : master_(call.master), board_id_(board.id) {
    const http::Query query = call.query();
    filter_ = read_filter(query);
    follow_ = query.flag("follow");
    range_ = {.above = query.count("offset"),
              .through = board.log_count,
              .newest_first = upper(query.get("orderBy")).ends_with("DESC")};
    if (const std::int64_t tail = query.count("tail"); tail > 0)
      range_.above = std::max(range_.above, board.log_count - tail);
    if (const std::int64_t limit = query.count("limit"); limit > 0) remaining_ = limit;
    // `det` reverses these lines, so it shows nothing until the stream ends.
    if (range_.newest_first) follow_ = false;
  }

  void next(std::function<void(Piece)> deliver) override {
    const std::lock_guard lock(mutex_);
    deliver_ = std::move(deliver);
    schedule();
  }

 private:
  void schedule() {
    if (!master_.workers.submit([self = shared_from_this()] { self->produce(); })) send({.failed = true});
  }

  void send(Piece piece) {
    if (deliver_) std::exchange(deliver_, {})(std::move(piece));
  }

  void produce() {
    const std::lock_guard lock(producing_);
    std::optional<Piece> piece;
    try {
      piece = read_or_watch();
    } catch (const Error& error) {
      log::warning("cannot read the log of {}: {}", board_id_, error.what());
      piece = {.failed = true};
    }
    const std::lock_guard held(mutex_);
    if (piece) send(std::move(*piece));
  }

  std::optional<Piece> read_or_watch() {
    subscription_.reset();
    const BoardPtr board = master_.control.directory().board(board_id_);
    if (!board) return Piece{.last = true};
    if (follow_) range_.through = board->log_count;
    Piece piece = read_page();
    piece.last = remaining_ == 0 || (range_.above >= range_.through && (!follow_ || board->at_rest()));
    if (piece.last || !piece.bytes.empty()) return piece;
    // Only the first change schedules a read, so that each piece that is asked for is read once.
    subscription_ = master_.control.directory().watch(
        board, [weak = weak_from_this(), fired = std::make_shared<std::atomic<bool>>(false)] {
          const std::shared_ptr<LogStream> self = weak.lock();
          if (!self || fired->exchange(true)) return;
          const std::lock_guard lock(self->mutex_);
          self->schedule();
        });
    return std::nullopt;
  }

  Piece read_page() {
    Piece piece;
    if (range_.above >= range_.through) return piece;
    range_.limit = std::min(remaining_, kLinesPerPiece);
    const std::vector<TaskLog> lines = TaskHistory(master_.database).logs(board_id_, filter_, range_);
    for (const TaskLog& line : lines) piece.bytes += line_of(line);
    remaining_ -= std::ssize(lines);
    if (std::ssize(lines) < range_.limit) {
      range_.above = range_.through;
    } else if (range_.newest_first) {
      range_.through = lines.back().number - 1;
    } else {
      range_.above = lines.back().number;
    }
    return piece;
  }

  Services& master_;
  std::string board_id_;
  LogFilter filter_;
  bool follow_ = false;
  /// Guards `deliver_`, and is never held for long.
  std::mutex mutex_;
  std::function<void(Piece)> deliver_;
  /// Guards the rest, and is held only by workers.
  std::mutex producing_;
  LogRange range_;
  std::int64_t remaining_ = std::numeric_limits<std::int64_t>::max();
  std::shared_ptr<void> subscription_;
};

}  // namespace

http::Response get_task_logs(const Call& call) {
  http::Response response = http::json_response("");
  response.stream = std::make_shared<LogStream>(call, *call.board());
  return response;
}

}  // namespace tbhub::master::api
