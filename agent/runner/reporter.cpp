#include "agent/runner/reporter.hpp"

#include <fmt/core.h>

namespace tbhub::agent {
namespace {

using protocol::SourceStatus;

constexpr std::size_t kLinesPerMessage = 200;
/// How often a status goes out in which only the time has changed.
constexpr Duration kQuietSourcesInterval = 30s;
constexpr Duration kProgressInterval = 2s;

bool same_but_for_time(SourceStatus a, const SourceStatus& b) {
  a.synced_at_us = b.synced_at_us;
  return a == b;
}

}  // namespace

void Reporter::attach_journal(const Path& file) {
  const std::lock_guard lock(mutex_);
  journal_.attach(file);
  send_new_lines();
}

void Reporter::subscribe(std::int64_t logs_received) {
  const std::lock_guard lock(mutex_);
  lines_sent_ = static_cast<std::size_t>(logs_received);
  send_new_lines();
  if (!sources_.empty()) send_(protocol::SourcesReport{report_.allocation_id, sources_});
  if (capture_.capture_id > 0) send_(capture_);
  send_(report_);
}

void Reporter::unsubscribe() {
  const std::lock_guard lock(mutex_);
  lines_sent_.reset();
}

void Reporter::send_new_lines() {
  const std::vector<protocol::LogLine>& lines = journal_.lines();
  while (lines_sent_ && *lines_sent_ < lines.size()) {
    const auto first = static_cast<std::ptrdiff_t>(*lines_sent_);
    lines_sent_ = std::min(*lines_sent_ + kLinesPerMessage, lines.size());
    send_(protocol::Logs{report_.allocation_id,
                         first,
                         {lines.begin() + first, lines.begin() + static_cast<std::ptrdiff_t>(*lines_sent_)}});
  }
}

void Reporter::note(protocol::LogLevel level, std::string_view text) {
  const std::lock_guard lock(mutex_);
  journal_.add_note(level, text);
  send_new_lines();
}

void Reporter::output(Time time, std::string_view text) {
  const std::lock_guard lock(mutex_);
  journal_.add_output(time, text);
  send_new_lines();
}

void Reporter::set_phase(protocol::Phase phase, protocol::Exit exit) {
  const std::lock_guard lock(mutex_);
  report_.phase = phase;
  report_.exit = std::move(exit);
  send_new_lines();
  if (lines_sent_) send_(report_);
}

void Reporter::set_port(int port) {
  const std::lock_guard lock(mutex_);
  report_.port = port;
}

void Reporter::set_sources(std::vector<SourceStatus> sources) {
  const std::lock_guard lock(mutex_);
  if (std::ranges::equal(sources, sources_, same_but_for_time) &&
      now() - sources_sent_at_ < kQuietSourcesInterval)
    return;
  for (const SourceStatus& source : sources) {
    const auto known = std::ranges::find(sources_, source.name, &SourceStatus::name);
    if (source.message.empty() || (known != sources_.end() && known->message == source.message)) continue;
    if (source.state != protocol::SourceState::Syncing) {
      journal_.add_note(protocol::LogLevel::Warning, source.message);
    } else if (now() - progress_noted_at_ >= kProgressInterval) {
      progress_noted_at_ = now();
      journal_.add_note(
          protocol::LogLevel::Info,
          fmt::format("Syncing{}{}: {}", source.name.empty() ? "" : " ", source.name, source.message));
    }
  }
  sources_ = std::move(sources);
  sources_sent_at_ = now();
  send_new_lines();
  if (lines_sent_) send_(protocol::SourcesReport{report_.allocation_id, sources_});
}

void Reporter::set_capture(int id, const protocol::RankCapture& result) {
  const std::lock_guard lock(mutex_);
  capture_ = {report_.allocation_id, id, result};
  if (lines_sent_) send_(capture_);
}

Time Reporter::last_output_time() const {
  const std::lock_guard lock(mutex_);
  return journal_.last_output_time();
}

std::string Reporter::explain(const std::string& fallback, bool prefer_launcher) const {
  const std::lock_guard lock(mutex_);
  Strings tail = journal_.tail();
  std::string cause = fallback;
  if (prefer_launcher && !journal_.last_error().empty()) {
    cause = journal_.last_error();
    tail.pop_back();
  }
  return tail.empty() ? cause : fmt::format("{}\nIts last log lines:\n  {}", cause, join(tail, "\n  "));
}

}  // namespace tbhub::agent
