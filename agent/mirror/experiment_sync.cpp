#include "agent/mirror/experiment_sync.hpp"

#include <fmt/core.h>

#include "agent/mirror/local_reader.hpp"
#include "common/base/paths.hpp"

namespace tbhub::agent {
namespace {

using protocol::SourceState;

/// It sorts after a writer's files, so the loader takes its steps to follow theirs.
constexpr std::string_view kStoredFile = "events.out.tfevents.9999999999.tbhub";
/// The master says when there is news. This covers for word that was lost.
constexpr Duration kFetchInterval = 30s;

}  // namespace

ExperimentSync::ExperimentSync(protocol::SourceSpec source, PathRules rules, FetchFeed fetch, Tree& tree)
    : source_(std::move(source)), rules_(std::move(rules)), fetch_(std::move(fetch)), tree_(tree) {}

Sync::Result ExperimentSync::pass(const std::stop_token& stop) {
  if (!feed_problem_.empty() || now() - fetched_at_ >= kFetchInterval) fetch(stop);
  return copy_files(true, stop);
}

std::optional<Sync::Result> ExperimentSync::refresh(const std::stop_token& stop) {
  fetch(stop);
  return copy_files(false, stop);
}

void ExperimentSync::fetch(const std::stop_token& stop) {
  protocol::FeedRequest request{.experiment_id = source_.experiment_id};
  for (const auto& [id, run] : runs_) request.revisions[id] = run.revision;
  try {
    fetch_(std::move(request), [this](const protocol::TrialUpdate& update) { apply(update); }, stop);
    feed_problem_.clear();
    fetched_at_ = now();
  } catch (const std::exception& error) {
    feed_problem_ =
        fmt::format("cannot get the trials of experiment {}: {}", source_.experiment_id, error.what());
  }
}

void ExperimentSync::apply(const protocol::TrialUpdate& update) {
  Run& run = runs_[update.trial_id];
  const std::string folder = join_path(source_.name, update.run);
  const std::string file = join_path(folder, kStoredFile);
  run.revision = 0;
  if (update.replaces) {
    if (tree_.remove(file)) needs_reload_ = true;
    run.stored_bytes = 0;
  }
  if (!update.records.empty()) {
    write_at(tree_.open(file), run.stored_bytes, update.records);
    run.stored_bytes += std::ssize(update.records);
    has_events_ = true;
  }
  run.revision = update.revision;

  if (update.logs != run.logs && !update.logs.empty()) {
    run.logs = update.logs;
    run.files = std::make_unique<SourceSync>(protocol::SourceSpec{folder, run.logs}, Strings{file},
                                             make_local_reader(run.logs, rules_), tree_);
  }
  if (run.files) run.files->hide(update.stored_from);
  run.has_news = true;
}

Sync::Result ExperimentSync::copy_files(bool of_all_trials, const std::stop_token& stop) {
  protocol::SourceStatus status{.state = SourceState::Ok, .synced_at_us = to_micros(now())};
  Strings problems;
  if (!feed_problem_.empty()) problems.push_back(feed_problem_);
  for (auto& [id, run] : runs_) {
    if (run.files && !stop.stop_requested() && (std::exchange(run.has_news, false) || of_all_trials)) {
      Result result = run.files->pass(stop);
      run.files_status = std::move(result.status);
      needs_reload_ = needs_reload_ || result.needs_reload;
      has_events_ = has_events_ || run.files->has_events();
    }
    if (run.files_status.state == SourceState::Error) problems.push_back(run.files_status.message);
    status.files += run.files_status.files + (run.stored_bytes > 0 ? 1 : 0);
    status.bytes += run.files_status.bytes + run.stored_bytes;
  }
  if (!problems.empty()) {
    status.state = SourceState::Error;
    status.message = summary_of(problems);
  } else if (status.files == 0) {
    status.state = SourceState::Empty;
    status.message = fmt::format(
        "experiment {} has {}", source_.experiment_id,
        runs_.empty() ? "no trials yet" : "no reported metrics, and no event files on this agent, yet");
  }
  return {status, std::exchange(needs_reload_, false)};
}

}  // namespace tbhub::agent
