// An experiment. Each trial is a run: its own event files, and one more with what the master stores.
#include <fcntl.h>
#include <fmt/format.h>

#include "agent/sync/mirror/status.hpp"
#include "agent/sync/mirror/view.hpp"
#include "common/base/paths.hpp"

namespace tbhub::agent {
namespace {

/// It sorts after a writer's files, so TensorBoard's Python loader takes its steps to follow theirs.
constexpr std::string_view kStoredFile = "events.out.tfevents.9999999999.tbhub";
/// The master says when there is news. This covers for word that was lost.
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

  void stir() override {
    fetched_at_ = {};
    // An experiment's one running job must not keep the places of a hundred ended ones busy.
    const auto may_change = [this](const auto& folder) {
      return std::ranges::any_of(folder.second, [this](int id) { return !trials_.at(id).is_final; });
    };
    for (auto& [uri, place] : places_) {
      if (std::ranges::any_of(place.trials, may_change)) place.subscription->stir();
    }
  }

  bool advance(const std::stop_token& stop) override {
    if (!feed_problem_.empty() || now() - fetched_at_ >= kFetchInterval) fetch(stop);
    if (changed_ || has_unindexed_reports_) index_reports(stop);
    outlook_ = {.synced_at_us = to_micros(answered_at_)};
    if (!feed_problem_.empty()) outlook_.add_stall(feed_problem_);
    for (auto& [uri, place] : places_) {
      const std::uint64_t revision = place.subscription->replica().revision();
      place.survey = outlook_.add(place.origin, *place.subscription, place.selection, context_.screen,
                                  trials_.at(place.trials.begin()->second.front()).privacy);
      changed_ = std::exchange(place.revision, revision) != revision || changed_;
    }
    return std::exchange(changed_, false);
  }

  void lay_out(const Place& place) override {
    tally_ = {};
    for (const auto& [id, trial] : trials_) {
      const std::string path = join_path(trial.run, kStoredFile);
      if (trial.stored_bytes == 0 || !filter_.holds(path)) continue;
      CachedFile file{path, trial.stored_id, trial.stored_bytes, trial.stored_bytes,
                      index_.problem(trial.stored_id)};
      if (!file.problem.empty())
        file.problem = fmt::format("cannot index the metrics of trial {}: {}", id, file.problem);
      file.is_behind = !file.problem.empty();
      file.indexed = index_.find(file.id);
      tally_.add(file);
      place(
          path,
          {.file = stored_file(id), .id = file.id, .indexed = std::move(file.indexed), .is_reported = true});
    }
    for (const auto& [uri, where] : places_) {
      const Replica& replica = where.subscription->replica();
      for (const CachedFile& file : replica.files(where.selection)) {
        const std::size_t top = where.selection.folders ? file.path.find('/') : 0;
        if (top == std::string::npos) continue;
        for (const int id : where.trials.at(file.path.substr(0, top))) {
          const std::string path = join_path(trials_.at(id).run, file.path.substr(top == 0 ? 0 : top + 1));
          if (!filter_.holds(path)) continue;
          const Screen::Verdict verdict =
              context_.screen.judge(file, where.origin, where.survey, trials_.at(id).privacy);
          if (!tally_.add_if_shown(file, verdict, where.origin, context_.screen)) continue;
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
    return status_from(tally_, outlook_, fmt::format("experiment {} has {}", experiment_id_, lack), now());
  }

  [[nodiscard]] bool has_events() const override { return tally_.has_events; }

 private:
  struct Trial {
    std::string run;
    std::string logs;
    bool has_siblings = false;
    bool is_final = false;
    protocol::Store store;
    PathRules rules;
    protocol::Privacy privacy;
    /// Zero while the stored file is not whole.
    std::int64_t revision = 0;
    std::uint64_t stored_id = 0;
    std::int64_t stored_bytes = 0;
  };
  /// One trial's logs, or the folder that holds those of several.
  struct Whereabouts {
    std::string origin;
    /// By folder within it; the empty name is the whole.
    std::map<std::string, std::vector<int>> trials;
    Selection selection;
    std::unique_ptr<Subscription> subscription;
    std::uint64_t revision = 0;
    Survey survey;
  };

  [[nodiscard]] Path stored_file(int trial_id) const { return folder_ / fmt::format("trial-{}", trial_id); }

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

  void apply(const protocol::TrialUpdate& update) {
    Trial& trial = trials_[update.trial_id];
    changed_ = true;
    if (update.replaces) index_.forget(trial.stored_id);
    logs_moved_ = logs_moved_ || trial.logs != update.logs;
    trial = {.run = update.run,
             .logs = update.logs,
             .has_siblings = update.has_siblings,
             .is_final = update.is_final,
             .store = update.store,
             .rules = {update.allowed_paths, context_.rules.hidden, update.account},
             .privacy = update.privacy,
             .stored_id = trial.stored_id,
             .stored_bytes = update.replaces ? 0 : trial.stored_bytes};
    if (!update.records.empty()) {
      const Path file = stored_file(update.trial_id);
      write_at(trial.stored_bytes == 0 ? create_readable(file) : open_file(file, O_WRONLY),
               trial.stored_bytes, update.records);
      if (trial.stored_bytes == 0) trial.stored_id = new_file_id();
      trial.stored_bytes += std::ssize(update.records);
    }
    trial.revision = update.revision;
  }

  void subscribe() {
    std::map<std::string, Whereabouts> wanted;
    for (const auto& [id, trial] : trials_) {
      if (trial.logs.empty()) continue;
      // With a slash, so that a trial which points at such a folder itself has an entry of its own.
      Whereabouts& place = wanted[trial.has_siblings ? std::string(folder_of(trial.logs)) + "/" : trial.logs];
      const std::string folder(trial.has_siblings ? name_of(trial.logs) : "");
      if (trial.has_siblings && place.trials.empty()) place.selection.folders.emplace();
      if (trial.has_siblings) place.selection.folders->insert(folder);
      place.trials[folder].push_back(id);
      place.origin = trial.has_siblings ? folder_of(trial.logs) : trial.logs;
      place.selection.landmark = trial.privacy.personal.root;
    }
    for (auto& [uri, place] : wanted) {
      if (const auto known = places_.find(uri); known != places_.end()) {
        place.subscription = std::move(known->second.subscription);
        if (place.selection != known->second.selection) place.subscription->select(place.selection);
        continue;
      }
      const Trial& first = trials_.at(place.trials.begin()->second.front());
      place.subscription = context_.cache.subscribe(context_.tenant, {place.origin, first.rules, first.store},
                                                    place.selection, context_.changed);
    }
    places_ = std::move(wanted);
  }

  void index_reports(const std::stop_token& stop) {
    for (const auto& [id, trial] : trials_)
      index_.request(trial.stored_id, stored_file(id), trial.stored_bytes, false);
    index_.wait(stop);
    changed_ = true;
    has_unindexed_reports_ = std::ranges::any_of(trials_, [this](const auto& entry) {
      return !index_.has_request(entry.second.stored_id, entry.second.stored_bytes);
    });
  }

  int experiment_id_;
  Selection filter_;
  ViewContext context_;
  FetchFeed fetch_;
  Path folder_;
  /// Of the reported metrics.
  data::Index index_;
  bool has_unindexed_reports_ = false;

  std::map<int, Trial> trials_;
  std::map<std::string, Whereabouts> places_;
  Time fetched_at_;
  Time answered_at_;
  std::string feed_problem_;
  bool logs_moved_ = false;
  bool changed_ = false;
  Outlook outlook_;
  Tally tally_;
};

}  // namespace

std::unique_ptr<View> make_experiment_view(const protocol::SourceSpec& source, const ViewContext& context,
                                           FetchFeed fetch, Path folder) {
  return std::make_unique<ExperimentView>(source, context, std::move(fetch), std::move(folder));
}

}  // namespace tbhub::agent
