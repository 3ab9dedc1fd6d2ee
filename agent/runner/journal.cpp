#include "agent/runner/journal.hpp"

#include <fcntl.h>

#include "common/base/log.hpp"
#include "common/protocol/json.hpp"

namespace tbhub::agent {
namespace {

using protocol::LogLevel;

constexpr std::size_t kTailLines = 15;

}  // namespace

void Journal::attach(const Path& file) {
  file_ = open_file(file, O_RDWR | O_CREAT);
  for (const std::string& text :
       LineSplitter(kMiB).feed(read_file(file, static_cast<std::size_t>(2 * rules_.max_bytes)))) {
    const Json entry = Json::parse(text, nullptr, false);
    if (!entry.is_object()) break;  // torn by a crash; the next line overwrites it
    bytes_ += std::ssize(text) + 1;
    lines_.push_back(entry.get<protocol::LogLine>());
    if (entry.value("output", false)) remember_output(lines_.back());
  }
}

void Journal::add_note(LogLevel level, std::string_view text) {
  append({to_micros(now()), level, printable(text)}, false);
}

void Journal::add_output(Time time, std::string_view text) {
  LogLevel level = LogLevel::Info;
  for (const auto& [prefix, named] :
       {std::pair("ERROR: ", LogLevel::Error), std::pair("WARNING: ", LogLevel::Warning)}) {
    if (!text.starts_with(prefix)) continue;
    if (rules_.strips_levels) text.remove_prefix(std::string_view(prefix).size());
    level = named;
  }
  if (text.ends_with('\r')) text.remove_suffix(1);
  protocol::LogLine line{to_micros(time), level, printable(text)};
  remember_output(line);
  if (time - second_began_ >= 1s) std::tie(second_began_, lines_this_second_) = std::pair(time, 0);
  if (++lines_this_second_ <= rules_.max_lines_per_second) append(std::move(line), true);
  if (lines_this_second_ == rules_.max_lines_per_second + 1)
    add_note(LogLevel::Warning,
             fmt::format("Over {} lines in a second; the rest are dropped", rules_.max_lines_per_second));
}

void Journal::remember_output(const protocol::LogLine& line) {
  last_output_time_ = from_micros(line.time_us);
  last_error_ = line.level == LogLevel::Error ? line.text : "";
  tail_.push_back(line.text);
  if (tail_.size() > kTailLines) tail_.pop_front();
}

void Journal::append(protocol::LogLine line, bool is_output) {
  if (bytes_ >= rules_.max_bytes) return;
  store(std::move(line), is_output);
  if (bytes_ < rules_.max_bytes) return;
  store({to_micros(now()), LogLevel::Warning,
         fmt::format("The log has reached {}; later lines are dropped", format_size(rules_.max_bytes))},
        false);
}

void Journal::store(protocol::LogLine line, bool is_output) {
  Json entry = line;
  entry["output"] = is_output;
  const std::string text = dump_json(entry) + "\n";
  try {
    if (file_) write_at(file_, bytes_, text);
  } catch (const std::system_error& error) {
    log::warning("cannot save a task's log: {}", error.what());  // the master still gets the line
  }
  bytes_ += std::ssize(text);
  lines_.push_back(std::move(line));
}

}  // namespace tbhub::agent
