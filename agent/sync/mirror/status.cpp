#include "agent/sync/mirror/status.hpp"

#include <fmt/format.h>

#include "agent/sync/sources/plugin_files.hpp"
#include "common/base/paths.hpp"

namespace tbhub::agent {

using protocol::SourceState;

void Tally::add(const CachedFile& file) {
  files += file.id != 0 ? 1 : 0;
  bytes += file.bytes;
  ++source_files;
  source_bytes += file.source_bytes;
  unindexed_bytes +=
      is_event_path(file.path) ? std::max<std::int64_t>(file.bytes - file.indexed.bytes, 0) : 0;
  has_event_files = has_event_files || is_event_path(file.path);
  has_events = has_events || (is_event_path(file.path) && file.bytes > 0);
  if (!file.problem.empty() && (problems.empty() || problems.back() != file.problem))
    problems.push_back(file.problem);
  if (file.is_behind && stall.empty()) stall = file.problem;
}

bool Tally::add_if_shown(const CachedFile& file, Screen::Verdict verdict, const std::string& uri,
                         const Screen& screen) {
  using enum Screen::Verdict;
  has_private_files = has_private_files || verdict == Private;
  has_followed_links = has_followed_links || verdict == ShownThroughLink;
  if (verdict == BehindLink) {
    problems.push_back(
        fmt::format("{} is left out, as a link leads from there out of the source. A board follows none if "
                    "others can view it, "
                    "or placed the source. Add the link's target as a source",
                    quote(join_path(uri, file.path))));
  }
  if (verdict == Unanswered && (problems.empty() || problems.back() != screen.problem()))
    problems.push_back(screen.problem());
  if (verdict == Unanswered && stall.empty()) stall = screen.problem();
  if (verdict != Shown && verdict != ShownThroughLink) return false;
  add(file);
  return true;
}

void Outlook::add_stall(std::string problem) {
  if (stall.empty()) stall = problem;
  problems.push_back(std::move(problem));
}

Survey Outlook::add(const std::string& uri, const Subscription& subscription, const Selection& selection,
                    Screen& screen, const protocol::Privacy& privacy) {
  const Poller::Standing standing = subscription.standing();
  Survey survey = subscription.replica().survey();
  served = served && (standing.served || standing.hangs);
  requests += standing.requests;
  synced_at_us = std::max(synced_at_us, survey.synced_at_us);
  if (survey.fresh_at_us != 0) fresh_at_us = std::min(fresh_at_us, survey.fresh_at_us);
  if (standing.hangs) add_stall(fmt::format("{} does not answer; the board keeps what it has", quote(uri)));
  if (standing.is_overdue)
    add_stall(fmt::format("{} is waiting to be read behind the board's other folders", quote(uri)));
  if (contains(survey.oversized, selection)) {
    add_stall(fmt::format(
        "{} holds more logs than the agent's cache_size of {}; choose fewer runs, or have that raised",
        quote(uri), format_size(survey.cache_bytes)));
  }
  for (const auto& [path, problem] : survey.problems) {
    if (!selection.may_hold(path) || !screen.may_name(path, uri, survey, privacy)) continue;
    path.empty() || survey.stalled.contains(path) ? add_stall(problem) : problems.push_back(problem);
  }
  return survey;
}

protocol::SourceStatus status_from(const Tally& tally, const Outlook& outlook, std::string why_empty,
                                   Time now) {
  protocol::SourceStatus status{.state = SourceState::Ok,
                                .files = tally.files,
                                .bytes = tally.bytes,
                                .synced_at_us = outlook.synced_at_us,
                                .requests = outlook.requests,
                                .has_followed_links = tally.has_followed_links};
  const std::size_t problems = outlook.problems.size() + tally.problems.size();
  const std::string& stall = outlook.stall.empty() ? tally.stall : outlook.stall;
  if (!stall.empty()) status.stale_since_us = std::min(outlook.fresh_at_us, to_micros(now));
  if (!outlook.served && stall.empty()) {
    status.state = SourceState::Syncing;
    status.message = tally.source_files == 0
                         ? "looking for event files"
                         : fmt::format("copied {} of {}, in {} of {} files", format_size(tally.bytes),
                                       format_size(tally.source_bytes), tally.files, tally.source_files);
    if (tally.unindexed_bytes > 0)
      status.message += fmt::format("; {} is still to be indexed", format_size(tally.unindexed_bytes));
  } else if (problems > 0) {
    status.state = outlook.served ? SourceState::Error : SourceState::Syncing;
    status.message =
        stall.empty() ? (outlook.problems.empty() ? tally.problems : outlook.problems).front() : stall;
    if (problems > 1) status.message += fmt::format(" (and {} more problems)", problems - 1);
  } else if (!tally.has_event_files) {
    status.state = SourceState::Empty;
    status.message = std::move(why_empty);
  }
  return status;
}

}  // namespace tbhub::agent
