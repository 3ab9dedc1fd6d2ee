// The view of an experiment. Each trial is a run, made of its own event files and one more file with the
// metrics that it reported to the master.
#include <fcntl.h>
#include <fmt/format.h>

#include "agent/sync/mirror/status.hpp"
#include "agent/sync/mirror/view.hpp"
#include "common/base/paths.hpp"
#include "common/events/log_files.hpp"

namespace tbhub::agent {
namespace {

/// The master sends a hint after each change. Fetching at this interval makes up for a lost hint.
constexpr Duration kFetchInterval = 30s;

class ExperimentView final : public View {
 public:
  ExperimentView(const protocol::SourceSpec& source, ViewContext context, FetchFeed fetch, Path folder)
      : experiment_id_(source.experiment_id),
        filter_{.include = source.include, .exclude = source.exclude},
        context_(std::move(context)),
        fetch_(std::move(fetch)),
        folder_(std::move(folder)),
        index_(folder_ / "index", [](std::int64_t /*bytes*/) { return true; }, [] {}) {}
  ExperimentView(const ExperimentView&) = delete;

  ~ExperimentView() override {
    index_.pause();
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  void poll_soon() override {
    fetched_at_ = {};
    // One running trial must not make the agent poll the folders of a hundred ended trials.
    const auto may_change = [this](const auto& folder) {
      return std::ranges::any_of(folder.second, [this](int id) { return !trials_.at(id).is_final; });
    };
    for (auto& [key, location] : locations_) {
      if (std::ranges::any_of(location.trials, may_change)) location.subscription->poll_soon();
    }
  }

  bool advance(const std::stop_token& stop) override {
    if (!feed_problem_.empty() || now() - fetched_at_ >= kFetchInterval) fetch(stop);
    if (changed_ || has_unindexed_reports_) index_reports(stop);
    polls_ = {.synced_at_us = to_micros(answered_at_)};
    if (!feed_problem_.empty()) polls_.add_stall(feed_problem_);
    for (auto& [key, location] : locations_) {
      const std::uint64_t revision = location.subscription->replica().revision();
      location.summary =
          polls_.add(location.uri, *location.subscription, location.selection, context_.privacy_filter,
                     trials_.at(location.trials.begin()->second.front()).privacy);
      changed_ = std::exchange(location.revision, revision) != revision || changed_;
    }
    return std::exchange(changed_, false);
  }

  void lay_out(const Place& place) override {
    totals_ = {};
    for (const auto& [id, trial] : trials_) {
      const std::string path = join_path(trial.run, events::kReportsFile);
      if (trial.reports_bytes == 0 || !filter_.holds(path)) continue;
      CachedFile file{path, trial.reports_id, trial.reports_bytes, trial.reports_bytes,
                      index_.problem(trial.reports_id)};
      if (!file.problem.empty())
        file.problem = fmt::format("cannot index the metrics of trial {}: {}", id, file.problem);
      file.is_behind = !file.problem.empty();
      file.indexed = index_.find(file.id);
      totals_.add(file);
      place(
          path,
          {.file = reports_file(id), .id = file.id, .indexed = std::move(file.indexed), .is_reported = true});
    }
    for (auto& [key, location] : locations_) {
      const Replica& replica = location.subscription->replica();
      const std::vector<CachedFile> files = replica.files(location.selection);
      location.has_files = !files.empty();
      for (const CachedFile& file : files) {
        for (const auto& [id, path] : paths_of(file.path, location)) {
          if (!filter_.holds(path)) continue;
          const PrivacyFilter::Verdict verdict =
              context_.privacy_filter.check(file, location.uri, location.summary, trials_.at(id).privacy);
          if (!totals_.add_if_shown(file, verdict, location.uri, context_.privacy_filter)) continue;
          place(path, {replica.root() / file.path, file.id, file.indexed});
        }
      }
    }
  }

  [[nodiscard]] protocol::SourceStatus status() const override {
    std::string_view lack = trials_.empty()
                                ? "no trials yet"
                                : "no reported metrics, and no event files that this agent sees, yet";
    if (!trials_.empty() && filter_.narrows()) lack = "no run that matches the patterns yet";
    const Strings misplaced = polls_.is_scanned ? misplaced_trials() : Strings();
    // Beside other trials' charts, a trial without logs would go unnoticed unless it counted as a problem.
    FileTotals totals = totals_;
    if (totals.has_log_files) std::ranges::copy(misplaced, std::back_inserter(totals.problems));
    return status_from(
        totals, polls_,
        misplaced.empty() ? fmt::format("experiment {} has {}", experiment_id_, lack) : misplaced.front(),
        now());
  }

  [[nodiscard]] bool has_events() const override { return totals_.has_events; }

 private:
  struct Trial {
    std::string run;
    std::string logs;
    std::string root;
    bool has_named_logs = false;
    bool is_final = false;
    protocol::Store store;
    PathRules rules;
    protocol::Privacy privacy;
    /// The revision is zero while the reports file is incomplete.
    std::int64_t revision = 0;
    std::uint64_t reports_id = 0;
    std::int64_t reports_bytes = 0;
  };
  /// A source that holds one trial's logs, or the folder that holds those of several.
  struct LogLocation {
    std::string uri;
    /// The trials' IDs by their folder within the source. The empty name stands for the whole source.
    std::map<std::string, std::vector<int>, std::less<>> trials;
    Selection selection;
    std::unique_ptr<Subscription> subscription;
    std::uint64_t revision = 0;
    ScanSummary summary;
    bool has_files = false;
  };

  [[nodiscard]] Path reports_file(int trial_id) const { return folder_ / fmt::format("trial-{}", trial_id); }

  /// Returns each trial whose folder holds a file of the location, with the file's path in the view.
  [[nodiscard]] std::vector<std::pair<int, std::string>> paths_of(std::string_view file,
                                                                  const LogLocation& location) const {
    std::vector<std::pair<int, std::string>> paths;
    std::string_view folder = file;
    do {
      folder = folder_of(folder);
      const auto found = location.trials.find(folder);
      if (found == location.trials.end()) continue;
      for (const int id : found->second)
        paths.emplace_back(
            id, join_path(trials_.at(id).run, file.substr(folder.empty() ? 0 : folder.size() + 1)));
    } while (!folder.empty());
    return paths;
  }

  /// Returns a message for each trial whose own folder of logs is missing, or has files but no logs.
  [[nodiscard]] Strings misplaced_trials() const {
    Strings messages;
    for (const auto& [key, location] : locations_) {
      const ScanSummary& summary = location.summary;
      if (location.has_files || !summary.problems.empty() || (summary.exists && !summary.has_other_files))
        continue;
      const int id = location.trials.begin()->second.front();
      if (!trials_.at(id).has_named_logs) continue;
      messages.push_back(fmt::format("trial {} has no logs: {}", id, why_no_logs(location.uri, summary)));
    }
    return messages;
  }

  void fetch(const std::stop_token& stop) {
    protocol::FeedRequest request{.experiment_id = experiment_id_};
    for (const auto& [id, trial] : trials_) request.revisions[id] = trial.revision;
    try {
      fetch_(std::move(request), [this](const protocol::TrialUpdate& update) { apply(update); }, stop);
      feed_problem_.clear();
      fetched_at_ = answered_at_ = now();
    } catch (const std::exception& error) {
      feed_problem_ = fmt::format("cannot get the trials of experiment {}: {}", experiment_id_, error.what());
    }
    if (std::exchange(logs_moved_, false)) subscribe();
  }

  void remove(int trial_id) {
    const auto found = trials_.find(trial_id);
    if (found == trials_.end()) return;
    index_.forget(found->second.reports_id);
    std::error_code ignored;
    std::filesystem::remove(reports_file(trial_id), ignored);
    trials_.erase(found);
    changed_ = logs_moved_ = true;
  }

  void apply(const protocol::TrialUpdate& update) {
    if (update.is_deleted) return remove(update.trial_id);
    Trial& trial = trials_[update.trial_id];
    changed_ = true;
    if (update.replaces) index_.forget(trial.reports_id);
    logs_moved_ = logs_moved_ || trial.logs != update.logs || trial.root != update.root;
    trial = {.run = update.run,
             .logs = update.logs,
             .root = update.root,
             .has_named_logs = update.has_named_logs,
             .is_final = update.is_final,
             .store = update.store,
             .rules = {update.allowed_paths, context_.rules.hidden, update.account},
             .privacy = update.privacy,
             .reports_id = trial.reports_id,
             .reports_bytes = update.replaces ? 0 : trial.reports_bytes};
    if (!update.records.empty()) {
      const Path file = reports_file(update.trial_id);
      write_at(trial.reports_bytes == 0 ? create_readable(file) : open_file(file, O_WRONLY),
               trial.reports_bytes, update.records);
      if (trial.reports_bytes == 0) trial.reports_id = new_file_id();
      trial.reports_bytes += std::ssize(update.records);
    }
    trial.revision = update.revision;
  }

  void subscribe() {
    std::map<std::string, LogLocation> wanted;
    for (const auto& [id, trial] : trials_) {
      if (trial.logs.empty()) continue;
      const bool is_shared = trial.root != trial.logs;
      // Each user's trials are read with that user's rights. A trial whose own logs are a shared folder is
      // apart too.
      LogLocation& location = wanted[fmt::format(
          "{} {} {}", is_shared, fmt::join(trial.privacy.audience.user_ids, ","), trial.root)];
      const std::string folder =
          is_shared ? trial.logs.substr(trial.logs.find_first_not_of('/', trial.root.size())) : "";
      if (is_shared && location.trials.empty()) location.selection.folders.emplace();
      if (is_shared) location.selection.folders->insert(folder.substr(0, folder.find('/')));
      location.trials[folder].push_back(id);
      location.uri = trial.root;
      location.selection.personal_root = trial.privacy.personal.root;
    }
    for (auto& [key, location] : wanted) {
      if (const auto known = locations_.find(key); known != locations_.end()) {
        location.subscription = std::move(known->second.subscription);
        if (location.selection != known->second.selection) location.subscription->select(location.selection);
        continue;
      }
      const Trial& first = trials_.at(location.trials.begin()->second.front());
      location.subscription = context_.cache.subscribe(
          context_.tenant, {location.uri, first.rules, first.store}, location.selection, context_.changed);
    }
    locations_ = std::move(wanted);
  }

  void index_reports(const std::stop_token& stop) {
    for (const auto& [id, trial] : trials_)
      index_.request(trial.reports_id, reports_file(id), trial.reports_bytes, false);
    index_.wait(stop);
    changed_ = true;
    has_unindexed_reports_ = std::ranges::any_of(trials_, [this](const auto& entry) {
      return !index_.has_request(entry.second.reports_id, entry.second.reports_bytes);
    });
  }

  int experiment_id_;
  Selection filter_;
  ViewContext context_;
  FetchFeed fetch_;
  Path folder_;
  /// The index of the reported metrics.
  data::Index index_;
  bool has_unindexed_reports_ = false;

  std::map<int, Trial> trials_;
  std::map<std::string, LogLocation> locations_;
  Time fetched_at_;
  Time answered_at_;
  std::string feed_problem_;
  bool logs_moved_ = false;
  bool changed_ = false;
  PollTotals polls_;
  FileTotals totals_;
};

}  // namespace

std::unique_ptr<View> make_experiment_view(const protocol::SourceSpec& source, const ViewContext& context,
                                           FetchFeed fetch, Path folder) {
  return std::make_unique<ExperimentView>(source, context, std::move(fetch), std::move(folder));
}

}  // namespace tbhub::agent
