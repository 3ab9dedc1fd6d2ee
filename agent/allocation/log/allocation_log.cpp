#include "agent/allocation/log/allocation_log.hpp"

#include "common/base/log.hpp"
#include "common/protocol/json.hpp"

namespace tbhub::agent {
namespace {

using protocol::LogLevel;

constexpr std::size_t kTailLines = 15;
constexpr std::size_t kMaxHeldLines = 200;
constexpr std::size_t kMessageBytes = 128 * kKiB;

protocol::LogLine warning(std::string text, Time time = now()) {
  return {to_micros(time), LogLevel::Warning, std::move(text)};
}

protocol::LogLine line_in(const Json& entry) try {
  return entry.get<protocol::LogLine>();
} catch (const Json::exception&) {
  return warning("A line is left out here, because the agent's copy of it is damaged");
}

}  // namespace

void AllocationLog::attach(const Path& file) {
  file_.attach(file);
  for (const std::string& text : file_.last_lines(kMiB)) {
    const Json entry = Json::parse(text, nullptr, false);
    if (entry.is_object() && entry.value("output", false)) remember_output(line_in(entry));
  }
}

void AllocationLog::add_note(LogLevel level, std::string_view text) {
  flush();
  store({to_micros(now()), level, printable(text)}, false);
}

void AllocationLog::add_output(Time time, std::string_view text) {
  if (const std::int64_t seconds = (time - credited_at_) / 1s; seconds > 0) {
    flush();
    credit_ = std::min(credit_ + (seconds * rules_.max_lines_per_second),
                       kBurstSeconds * rules_.max_lines_per_second);
    credited_at_ = time;
  }
  if (credit_ > 0) {
    --credit_;
    return keep_output(time, text);
  }
  held_.emplace_back(time, text);
  if (held_.size() <= kMaxHeldLines) return;
  held_.pop_front();
  ++dropped_;
}

void AllocationLog::flush() {
  if (dropped_ > 0) {
    store(warning(fmt::format("{} lines are left out here, because over {} came in a second",
                              std::exchange(dropped_, 0), rules_.max_lines_per_second),
                  held_.front().first),
          false);
  }
  for (; !held_.empty(); held_.pop_front()) keep_output(held_.front().first, held_.front().second);
}

void AllocationLog::keep_output(Time time, std::string_view text) {
  LogLevel level = LogLevel::Info;
  for (const auto& [prefix, named] :
       {std::pair("ERROR: ", LogLevel::Error), std::pair("WARNING: ", LogLevel::Warning)}) {
    if (!text.starts_with(prefix)) continue;
    if (rules_.strips_levels) text.remove_prefix(std::string_view(prefix).size());
    level = named;
  }
  if (text.ends_with('\r')) text.remove_suffix(1);
  const protocol::LogLine line{to_micros(time), level, printable(text)};
  remember_output(line);
  store(line, true);
}

void AllocationLog::remember_output(const protocol::LogLine& line) {
  last_output_time_ = from_micros(line.time_us);
  last_error_ = line.level == LogLevel::Error ? line.text : "";
  tail_.push_back(line.text);
  if (tail_.size() > kTailLines) tail_.pop_front();
}

void AllocationLog::store(const protocol::LogLine& line, bool is_output) {
  Json entry = line;
  entry["output"] = is_output;
  file_.append(dump_json(entry));
}

protocol::Logs AllocationLog::read(std::int64_t position) try {
  const LogFile::Excerpt excerpt = file_.read(position, kMessageBytes);
  protocol::Logs logs{.offset = excerpt.position};
  for (const std::string& text : excerpt.lines)
    logs.lines.push_back(line_in(Json::parse(text, nullptr, false)));
  if (excerpt.position == position) return logs;
  --logs.offset;
  logs.lines.insert(
      logs.lines.begin(),
      warning(fmt::format("{} lines are left out here, because they came faster than the master took them",
                          excerpt.position - position),
              from_micros(logs.lines.front().time_us)));
  return logs;
} catch (const std::system_error& error) {
  return {.offset = count() - 1,
          .lines = {warning(
              fmt::format("Lines are left out here, because the agent cannot read them: {}", error.what()))}};
}

}  // namespace tbhub::agent
