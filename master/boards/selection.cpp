#include "master/boards/selection.hpp"

#include "master/boards/config/source_list.hpp"
#include "master/config/storage.hpp"
#include "master/experiments/lookup.hpp"
#include "master/experiments/metric_table.hpp"

namespace tbhub::master {
namespace {

constexpr int kMaxChosenTrials = 10000;

std::vector<int> read_ids(const Setting& list, std::string_view noun, std::size_t most) {
  std::set<int> ids;
  for (const std::string& text : list.texts()) ids.insert(id_from(text, noun));
  if (ids.size() > most) list.fail(fmt::format("a board takes up to {}", most));
  return {ids.begin(), ids.end()};
}

/// Guesses the direction of a metric that is not the searcher's. The reply says which direction was used.
bool is_higher_better(const std::string& metric) {
  std::string words = lower(metric);
  std::ranges::replace_if(
      words, [](char c) { return c == '/' || c == '-' || c == '.' || c == '@' || c == ' '; }, '_');
  const Strings scores{"acc",    "accuracy", "auc",   "auroc",     "bleu", "dice", "f1",
                       "iou",    "map",      "miou",  "precision", "psnr", "r2",   "recall",
                       "return", "reward",   "rouge", "score",     "ssim"};
  return std::ranges::any_of(split(words, '_'),
                             [&](std::string_view word) { return contains(scores, word); });
}

std::vector<int> best_trials(const BoardServices& services, const Setting& top, const Experiment& experiment,
                             Strings& notes) {
  top.allow_keys({"count", "metric", "smallerIsBetter"});
  std::ignore = top["count"].required_text();
  const int count = top["count"].integer(0, 1, kMaxChosenTrials);
  std::string metric = top["metric"].text(experiment.searcher_metric);
  if (metric.starts_with(kMetricPrefix)) metric.erase(0, kMetricPrefix.size());

  MetricTable metrics(services.database);
  Strings names = metrics.tags(experiment.id);
  for (std::string& name : names) name.erase(0, kMetricPrefix.size());
  // As in Determined, a name that both groups have means the validation metric.
  const std::string name = contains(names, "val_" + metric) ? "val_" + metric : metric;
  if (names.empty()) {
    throw Error(
        Code::InvalidArgument,
        "experiment {} has no reported metrics to rank by; leave out --top, or choose trials with --trial",
        experiment.id);
  }
  if (!contains(names, name)) {
    throw Error(Code::InvalidArgument, "{}; give --by with one of its metrics: {}",
                metric.empty()
                    ? fmt::format("experiment {} does not say which metric ranks its trials", experiment.id)
                    : fmt::format("no trial of experiment {} has reported {}", experiment.id, quote(metric)),
                join(names, ", "));
  }
  const bool searched = metric == experiment.searcher_metric || metric == "val_" + experiment.searcher_metric;
  const bool smaller =
      top["smallerIsBetter"].boolean(searched ? experiment.smaller_is_better : !is_higher_better(metric));
  std::vector<int> ids =
      metrics.best_trials(experiment.id, std::string(kMetricPrefix) + name, smaller, count);
  Strings listed;
  for (const int id : ids) listed.push_back(std::to_string(id));
  notes.push_back(fmt::format("the trials of experiment {} with the {} {} have the IDs {}", experiment.id,
                              smaller ? "lowest" : "highest", name, join(listed, ", ")));
  std::ranges::sort(ids);
  return ids;
}

}  // namespace

Source source_of(const BoardServices& services, const Call& call, const Experiment& experiment,
                 std::vector<int> trial_ids, const BoardConfig& config) {
  Source source{.name = run_name(experiment),
                .experiment_id = experiment.id,
                .trial_ids = std::move(trial_ids),
                .experiment = experiment.ownership()};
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
  for (auto& [id, trial_ids] : chosen) {
    const Experiment experiment = with_field("experimentIds", [&, wanted = id] {
      return experiment_for(services.database, call, wanted, Role::Viewer);
    });
    if (body["top"].present()) trial_ids = best_trials(services, body["top"], experiment, notes);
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
