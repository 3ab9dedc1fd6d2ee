#include "agent/allocation/log/reporter.hpp"

#include <fmt/core.h>

namespace tbhub::agent {
namespace {

using protocol::SourceStatus;

/// How often a status goes out in which only the time has changed.
constexpr Duration kQuietSourcesInterval = 30s;
constexpr Duration kProgressInterval = 2s;

bool same_but_for_time(SourceStatus a, const SourceStatus& b) {
  a.synced_at_us = b.synced_at_us;
  return a == b;
}

}  // namespace

void Reporter::open_log(const Path& file) {
  const Lock lock(mutex_);
  log_.attach(file);
  send_what_is_due();
}

void Reporter::subscribe(std::int64_t logs_received) {
  const Lock lock(mutex_);
  is_subscribed_ = true;
  lines_sent_ = lines_stored_ = logs_received;
  report_after_ = report_after_.value_or(lines_before_report());
  if (!sources_.empty()) send_(protocol::SourcesReport{report_.allocation_id, sources_});
  if (capture_.capture_id > 0) send_(capture_);
  send_what_is_due();
}

void Reporter::unsubscribe() {
  const Lock lock(mutex_);
  is_subscribed_ = false;
}

void Reporter::handle(const protocol::LogsStored& stored) {
  const Lock lock(mutex_);
  lines_stored_ = std::max(lines_stored_, stored.count);
  send_what_is_due();
}

std::int64_t Reporter::lines_before_report() const {
  return reports_ahead_of_logs_ && report_.phase != protocol::Phase::Exited ? 0 : log_.count();
}

void Reporter::report_ahead_of_logs() {
  const Lock lock(mutex_);
  reports_ahead_of_logs_ = true;
}

void Reporter::send_what_is_due() {
  if (!is_subscribed_) return;
  // The master may have lines that a full disk did not take, and would drop new ones at their positions.
  log_.skip_to(lines_stored_);
  if (report_after_ && lines_stored_ >= *report_after_) {
    report_after_.reset();
    send_(report_);
  }
  if (lines_stored_ < lines_sent_ || lines_stored_ >= log_.count()) return;
  protocol::Logs logs = log_.read(lines_stored_);
  logs.allocation_id = report_.allocation_id;
  lines_sent_ = logs.offset + std::ssize(logs.lines);
  send_(std::move(logs));
}

void Reporter::flush() {
  const Lock lock(mutex_);
  log_.flush();
  send_what_is_due();
}

void Reporter::note(protocol::LogLevel level, std::string_view text) {
  const Lock lock(mutex_);
  log_.add_note(level, text);
  send_what_is_due();
}

void Reporter::output(Time time, std::string_view text) {
  const Lock lock(mutex_);
  log_.add_output(time, text);
  send_what_is_due();
}

void Reporter::set_phase(protocol::Phase phase, protocol::Exit exit, int port) {
  const Lock lock(mutex_);
  report_.phase = phase;
  report_.exit = std::move(exit);
  report_.port = port;
  log_.flush();
  report_after_ = lines_before_report();
  send_what_is_due();
}

void Reporter::set_sources(std::vector<SourceStatus> sources) {
  const Lock lock(mutex_);
  if (std::ranges::equal(sources, sources_, same_but_for_time) &&
      now() - sources_sent_at_ < kQuietSourcesInterval)
    return;
  for (const SourceStatus& source : sources) {
    const auto known = std::ranges::find(sources_, source.name, &SourceStatus::name);
    if (source.message.empty() || (known != sources_.end() && known->message == source.message)) continue;
    if (source.state != protocol::SourceState::Syncing || source.stale_since_us != 0) {
      // Most messages quote a path that ends in the source's name.
      const bool names_source = source.message.find(source.name) != std::string::npos;
      log_.add_note(
          protocol::LogLevel::Warning,
          names_source ? source.message : fmt::format("Source {}: {}", source.name, source.message));
    } else if (now() - progress_noted_at_ >= kProgressInterval) {
      progress_noted_at_ = now();
      log_.add_note(protocol::LogLevel::Info, fmt::format("Syncing{}{}: {}", source.name.empty() ? "" : " ",
                                                          source.name, source.message));
    }
  }
  sources_ = std::move(sources);
  sources_sent_at_ = now();
  send_what_is_due();
  if (is_subscribed_) send_(protocol::SourcesReport{report_.allocation_id, sources_});
}

void Reporter::set_capture(int id, const protocol::RankCapture& result) {
  const Lock lock(mutex_);
  capture_ = {report_.allocation_id, id, result};
  if (is_subscribed_) send_(capture_);
}

Time Reporter::last_output_time() const {
  const Lock lock(mutex_);
  return log_.last_output_time();
}

event::Diagnosis Reporter::diagnose(bool is_disk_full) {
  const Lock lock(mutex_);
  log_.flush();
  return {log_.tail(), log_.last_error(), is_disk_full};
}

}  // namespace tbhub::agent
