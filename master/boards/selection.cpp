#include "master/boards/selection.hpp"

#include "master/boards/config/source_list.hpp"
#include "master/boards/summaries.hpp"
#include "master/config/storage.hpp"
#include "master/experiments/lookup.hpp"
#include "master/experiments/summary_table.hpp"

namespace tbhub::master {
namespace {

constexpr int kMaxChosenTrials = 10000;

std::vector<int> read_ids(const Setting& list, std::string_view noun, std::size_t most) {
  std::set<int> ids;
  for (const std::string& text : list.texts()) ids.insert(id_from(text, noun));
  if (ids.size() > most) list.fail(fmt::format("a board takes up to {}", most));
  return {ids.begin(), ids.end()};
}

/// Returns the name of the metric that the user means, or throws.
std::string metric_meant(const Experiment& experiment, const Strings& names, std::string metric,
                         const Strings& problems) {
  if (metric.starts_with(kMetricPrefix)) metric.erase(0, kMetricPrefix.size());
  // As in Determined, a name that both groups have means the validation metric.
  if (contains(names, "val_" + metric)) return "val_" + metric;
  if (contains(names, metric)) return metric;
  if (names.empty()) {
    throw Error(Code::InvalidArgument,
                "experiment {} has no metrics to rank by{}; leave out --top, or choose trials with --trial",
                experiment.id, problems.empty() ? "" : ", as " + problems.front());
  }
  constexpr std::size_t kMaxListed = 10;
  throw Error(Code::InvalidArgument, "{}; give --by with one of its metrics{}",
              metric.empty()
                  ? fmt::format("experiment {} does not say which metric ranks its trials", experiment.id)
                  : fmt::format("no trial of experiment {} has the metric {}", experiment.id, quote(metric)),
              names.size() <= kMaxListed ? ": " + join(names, ", ")
                                         : ", such as " + list_nearest(metric.empty() ? "val_loss" : metric,
                                                                       {names.begin(), names.end()}));
}

std::vector<int> best_trials(const BoardServices& services, const Call& call, const Setting& top,
                             Time deadline, const Experiment& experiment, Strings& notes) {
  top.allow_keys({"count", "metric", "smallerIsBetter"});
  std::ignore = top["count"].required_text();
  const int count = top["count"].integer(0, 1, kMaxChosenTrials);
  const std::optional<Strings> problems =
      services.summariser.refresh_for_ranking(refresh_request(services, call, experiment), deadline - now());
  if (!problems) {
    throw Error(Code::DeadlineExceeded,
                "the event files of experiment {} are still being read, so it cannot be ranked yet; try "
                "again in a moment",
                experiment.id);
  }
  SummaryTable summaries(services.database);
  const std::string name = metric_meant(experiment, summaries.metric_names(experiment.id),
                                        top["metric"].text(experiment.searcher_metric), *problems);
  const bool smaller = top["smallerIsBetter"].boolean(!is_higher_better(experiment, name));
  std::vector<int> ids = summaries.best_trials(experiment.id, name, smaller, count);
  for (const std::string& problem : *problems)
    notes.push_back("the ranking may miss the newest event files, as " + problem);
  Strings listed;
  for (const int id : ids) listed.push_back(std::to_string(id));
  notes.push_back(fmt::format("the trials of experiment {} with the {} {} have the IDs {}", experiment.id,
                              smaller ? "lowest" : "highest", name, join(listed, ", ")));
  std::ranges::sort(ids);
  return ids;
}

/// Replaces the name or ID after the scheme with the ID. Of several uploads with a name, the user's own
/// counts.
void resolve_upload(const Call& call, Source& source) {
  const std::string reference = source.upload_id();
  std::vector<BoardPtr> boards = call.visible_boards();
  std::erase_if(boards, [&reference](const BoardPtr& board) {
    return !board->keeps_upload() || (board->id != reference && !equal_ignoring_case(board->name, reference));
  });
  const auto is_anothers = [&call](const BoardPtr& board) { return board->owner_id != call.user().id; };
  if (!std::ranges::all_of(boards, is_anothers)) std::erase_if(boards, is_anothers);
  if (boards.size() != 1) {
    throw Error(Code::NotFound, "{} the name or ID {}; `tbhub uploads --all` lists them with their IDs",
                boards.empty() ? "no upload has" : "several uploads have", quote(reference));
  }
  const Board& keeper = *boards.front();
  keeper.require_complete();
  source.uri = keeper.sources.front().uri;
  source.ownership = keeper.ownership();
  if (!std::exchange(source.has_default_name, false)) return;
  source.name = normal_path(keeper.name) == "/" + keeper.name ? keeper.name : keeper.id;
}

}  // namespace

Source source_of(const BoardServices& services, const Call& call, const Experiment& experiment,
                 std::vector<int> trial_ids, const BoardConfig& config) {
  Source source{.name = run_name(experiment),
                .experiment_id = experiment.id,
                .trial_ids = std::move(trial_ids),
                .ownership = experiment.ownership()};
  const Storage& storage = experiment.storage;
  if (!storage.root.empty()) {
    const std::string root = storage.type == "directory"
                                 ? host_path_of(storage.path, config.mounts).value_or(storage.root)
                                 : storage.root;
    source.experiment_path = join_path(root, experiment_folder(call.cluster_id(), experiment.id));
  }
  point_at_first_trial(services.database, call, source);
  return source;
}

Selected read_selection(const BoardServices& services, const Call& call, const Setting& body,
                        const BoardConfig& config, Strings& notes) {
  Selected selected{with_field("sources", [&] { return read_sources(body["sources"]); })};
  for (Source& source : selected.sources) {
    if (source.is_upload()) with_field("sources", [&] { resolve_upload(call, source); });
  }
  // An empty list means all of an experiment's trials, now and later.
  std::map<int, std::vector<int>> chosen;
  for (const int id : with_field("experimentIds",
                                 [&] { return read_ids(body["experimentIds"], "experiment", kMaxSources); }))
    chosen[id];
  if (body["top"].present() && chosen.empty()) body["top"].fail("name an experiment to rank the trials of");
  if (const std::vector<int> ids =
          with_field("trialIds", [&] { return read_ids(body["trialIds"], "trial", kMaxChosenTrials); });
      !ids.empty()) {
    if (body["top"].present()) body["top"].fail("give either this or trialIds");
    for (const Trial& trial :
         with_field("trialIds", [&] { return trials_for(services.database, call, ids, Role::Viewer); }))
      chosen[trial.experiment_id].push_back(trial.id);
  }
  const Time deadline = now() + kMaxSummaryWait;
  for (auto& [id, trial_ids] : chosen) {
    const Experiment experiment = with_field("experimentIds", [&, wanted = id] {
      return experiment_for(services.database, call, wanted, Role::Viewer);
    });
    if (body["top"].present())
      trial_ids = best_trials(services, call, body["top"], deadline, experiment, notes);
    selected.sources.push_back(source_of(services, call, experiment, std::move(trial_ids), config));
    selected.image = experiment.image;
  }
  if (selected.sources.empty()) {
    body["sources"].fail(
        R"(name at least one, such as [{"uri": "/srv/ml/run1"}], or give experimentIds or trialIds)");
  }
  for (Source& source : selected.sources) read_patterns(body, source);
  return selected;
}

LocatedPaths locate_allowed(const BoardServices& services, const Call& call, const Board& board) {
  const Permissions permissions = call.permissions(board.ownership());
  with_field("sources", [&] { permissions.require_sources(board.sources); });
  with_field("config", [&] { permissions.require_board(board.sources, board.config); });
  LocatedPaths located = services.locator.locate(PathQuery::of(board));
  if (located.refusal) {
    located.refusal->set_field("sources");
    throw Error(*located.refusal);
  }
  // The agent of `tbhub dev` has the user's own files and rights.
  if (call.policy().default_account.is_agents_own) return located;
  for (const Source& source : board.sources) {
    const std::string offer = upload_offer(call.policy(), source);
    if (!source.is_path() || located.locations[source.uri].found() || offer.empty()) continue;
    located.warnings.push_back("if no agent can read that folder, " + offer);
    break;
  }
  return located;
}

std::string uris_of(const std::vector<Source>& sources) {
  Strings uris;
  for (const Source& source : sources)
    uris.push_back(source.experiment_id == 0 ? source.full_uri()
                                             : fmt::format("experiment {}", source.experiment_id));
  return join(uris, ", ");
}

}  // namespace tbhub::master
