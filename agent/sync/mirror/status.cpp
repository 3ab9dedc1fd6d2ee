#include "agent/sync/mirror/status.hpp"

#include <fmt/format.h>

#include "common/base/paths.hpp"
#include "common/events/log_files.hpp"

namespace tbhub::agent {

using protocol::SourceState;

void FileTotals::add(const CachedFile& file) {
  files += file.id != 0 ? 1 : 0;
  bytes += file.bytes;
  ++source_files;
  source_bytes += file.source_bytes;
  unindexed_bytes +=
      events::is_event_path(file.path) ? std::max<std::int64_t>(file.bytes - file.indexed.bytes, 0) : 0;
  has_log_files = has_log_files || events::is_log_file(file.path);
  has_events = has_events || (events::is_event_path(file.path) && file.bytes > 0);
  if (!file.problem.empty() && (problems.empty() || problems.back() != file.problem))
    problems.push_back(file.problem);
  if (file.is_behind && stall.empty()) stall = file.problem;
}

bool FileTotals::add_if_shown(const CachedFile& file, PrivacyFilter::Verdict verdict, const std::string& uri,
                              const PrivacyFilter& privacy_filter) {
  using enum PrivacyFilter::Verdict;
  has_private_files = has_private_files || verdict == Private;
  has_followed_links = has_followed_links || verdict == ShownThroughSymlink;
  if (verdict == BehindSymlink) {
    problems.push_back(fmt::format(
        "{} is left out, as a symlink leads from there out of the source. A board follows none if "
        "others can view it, or placed the source. Add the symlink's target as a source",
        quote(join_path(uri, file.path))));
  }
  if (verdict == Pending && (problems.empty() || problems.back() != privacy_filter.problem()))
    problems.push_back(privacy_filter.problem());
  if (verdict == Pending && stall.empty()) stall = privacy_filter.problem();
  if (verdict != Shown && verdict != ShownThroughSymlink) return false;
  add(file);
  return true;
}

void PollTotals::add_stall(std::string problem) {
  if (stall.empty()) stall = problem;
  problems.push_back(std::move(problem));
}

ScanSummary PollTotals::add(const std::string& uri, const Subscription& subscription,
                            const Selection& selection, PrivacyFilter& privacy_filter,
                            const protocol::Privacy& privacy) {
  const Poller::Status status = subscription.status();
  ScanSummary summary = subscription.replica().summary();
  is_scanned = is_scanned && (status.is_scanned || status.is_hung);
  requests += status.requests;
  synced_at_us = std::max(synced_at_us, summary.synced_at_us);
  if (summary.fresh_at_us != 0) fresh_at_us = std::min(fresh_at_us, summary.fresh_at_us);
  if (status.is_hung) add_stall(fmt::format("{} does not answer; the board keeps what it has", quote(uri)));
  if (status.is_overdue)
    add_stall(fmt::format("{} is waiting to be read behind the board's other folders", quote(uri)));
  if (contains(summary.oversized, selection)) {
    add_stall(fmt::format(
        "{} holds more logs than the agent's cache_size of {}; choose fewer runs, or have that raised",
        quote(uri), format_size(summary.cache_bytes)));
  }
  for (const auto& [path, problem] : summary.problems) {
    if (!selection.may_hold(path) || !privacy_filter.may_mention(path, uri, summary, privacy)) continue;
    path.empty() || summary.stalled.contains(path) ? add_stall(problem) : problems.push_back(problem);
  }
  return summary;
}

std::string why_no_logs(const std::string& uri, const ScanSummary& summary) {
  if (!summary.exists) return missing_message(uri);
  return fmt::format(
      "{} {}", quote(uri),
      summary.has_other_files ? "holds files, but none with tfevents in its name" : "holds no files yet");
}

protocol::SourceStatus status_from(const FileTotals& totals, const PollTotals& polls, std::string why_empty,
                                   Time now) {
  protocol::SourceStatus status{.state = SourceState::Ok,
                                .files = totals.files,
                                .bytes = totals.bytes,
                                .synced_at_us = polls.synced_at_us,
                                .requests = polls.requests,
                                .has_followed_links = totals.has_followed_links};
  const std::size_t problems = polls.problems.size() + totals.problems.size();
  const std::string& stall = polls.stall.empty() ? totals.stall : polls.stall;
  if (!stall.empty()) status.stale_since_us = std::min(polls.fresh_at_us, to_micros(now));
  if (!polls.is_scanned && stall.empty()) {
    status.state = SourceState::Syncing;
    status.message = totals.source_files == 0
                         ? "looking for event files"
                         : fmt::format("copied {} of {}, in {} of {} files", format_size(totals.bytes),
                                       format_size(totals.source_bytes), totals.files, totals.source_files);
    if (totals.unindexed_bytes > 0)
      status.message += fmt::format("; {} is still to be indexed", format_size(totals.unindexed_bytes));
  } else if (problems > 0) {
    status.state = polls.is_scanned ? SourceState::Error : SourceState::Syncing;
    status.message =
        stall.empty() ? (polls.problems.empty() ? totals.problems : polls.problems).front() : stall;
    if (problems > 1) status.message += fmt::format(" (and {} more problems)", problems - 1);
  } else if (!totals.has_log_files) {
    status.state = SourceState::Empty;
    status.message = std::move(why_empty);
  }
  return status;
}

}  // namespace tbhub::agent
