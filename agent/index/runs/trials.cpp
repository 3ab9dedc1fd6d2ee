#include "agent/index/runs/trials.hpp"

#include "common/base/paths.hpp"
#include "common/events/metric_names.hpp"

namespace tbhub::agent::data {
namespace {

/// The top folder's path is empty.
std::string_view folder_of_run(const RunRow& row) {
  const std::string_view folder = row.name.substr(0, row.name.rfind(row.run->suffix));
  return folder == "." ? "" : folder;
}

std::optional<std::int64_t> rank_named_by(std::string_view name) {
  return name.starts_with("rank-") || name.starts_with("rank_") ? parse_integer(name.substr(5))
                                                                : std::nullopt;
}

/// Returns the rank that the run's folder names, and whether the run is another writer's in that folder.
std::pair<std::int64_t, bool> rank_of_run(const RunRow& row) {
  std::int64_t rank = 0;
  for (const std::string_view name : split(folder_of_run(row), '/'))
    rank = rank_named_by(name).value_or(rank);
  return {rank, !row.run->suffix.empty()};
}

/// Returns a tag's name in its trial. `inner` is its run's folder within the trial's.
std::string name_in_trial(std::string_view inner, std::string_view tag) {
  const auto flat = [](std::string_view path) {
    std::string text(path);
    std::ranges::replace(text, '/', '_');
    return text;
  };
  // `add_scalars` gives each line of a chart a folder, which it names after the tag and the line.
  if (flat(inner).starts_with(flat(tag) + "_")) return join_path(tag, inner.substr(tag.size() + 1));
  const std::string_view name = name_of(inner);
  return join_path(is_phase_folder(name) ? name : "", tag);
}

/// Returns the folder of the training of which a run is a part, or else the run's own.
std::string_view training_of(std::string_view folder, const std::set<std::string_view>& with_rank_zero) {
  // A sweep over a model's rank has such folders too, but none for rank 0.
  while (is_phase_folder(name_of(folder)) ||
         (rank_named_by(name_of(folder)) && with_rank_zero.contains(folder_of(folder))))
    folder = folder_of(folder);
  return folder;
}

void keep_most_prominent(std::map<std::string, const MetricOverview*>& metrics, std::size_t most) {
  if (metrics.size() <= most) return;
  std::multimap<int, std::string> ranked;
  for (const auto& [name, metric] : metrics) ranked.emplace(events::prominence_of(name), name);
  for (auto least = ranked.rbegin(); metrics.size() > most; ++least) metrics.erase(least->second);
}

}  // namespace

RunsByTrial trials_in(const RunTable& table, std::string_view source) {
  RunsByTrial trials;
  const std::size_t start = source.empty() ? 0 : source.size() + 1;
  for (const RunRow& row : table.rows) {
    if (source.empty() || is_within(row.name, source))
      trials[row.name.substr(0, row.name.find('/', start))].push_back(&row);
  }
  return trials;
}

RunsByTrial runs_as_trials(const RunTable& table) {
  std::set<std::string_view> with_rank_zero;
  for (const RunRow& row : table.rows) {
    for (std::string_view folder = folder_of_run(row); !folder.empty(); folder = folder_of(folder)) {
      if (rank_named_by(name_of(folder)) == 0) with_rank_zero.insert(folder_of(folder));
    }
  }
  RunsByTrial candidates;
  std::set<std::string_view> with_others_under;
  for (const RunRow& row : table.rows) {
    std::string_view folder = training_of(folder_of_run(row), with_rank_zero);
    candidates[folder].push_back(&row);
    while (!folder.empty()) with_others_under.insert(folder = folder_of(folder));
  }
  // A folder with other runs under it is one training only if it has curves of its own. Else it holds a
  // sweep.
  for (const std::string_view folder : with_others_under) {
    const auto has_curves = [folder](const RunRow* row) {
      return folder_of_run(*row) == folder && !row->overview->metrics.empty();
    };
    const auto found = candidates.find(folder);
    if (found == candidates.end() || (!folder.empty() && std::ranges::any_of(found->second, has_curves)))
      continue;
    for (const auto sweep = candidates.extract(found); const RunRow* row : sweep.mapped()) {
      if (folder_of_run(*row) != folder) candidates[folder_of_run(*row)].push_back(row);
    }
  }
  RunsByTrial trials;
  for (const auto& [folder, runs] : candidates) {
    std::string_view outermost = folder;
    for (std::string_view above = folder_of(folder); !above.empty(); above = folder_of(above)) {
      if (candidates.contains(above)) outermost = above;
    }
    std::ranges::copy(runs, std::back_inserter(trials[outermost]));
  }
  return trials;
}

TrialOverview overview_of_trial(std::string_view folder, RunRows runs, std::size_t max_metrics) {
  std::erase_if(runs, [](const RunRow* row) { return row->run->is_earlier_training(); });
  // A tag's plain name goes to the first rank, and there to the trial's own folder, or else to its newest
  // run.
  std::ranges::stable_sort(runs, {}, [folder](const RunRow* row) {
    return std::tuple(rank_of_run(*row), folder_of_run(*row) != folder, -row->run->start_time);
  });
  TrialOverview trial{.last_time = -kNever};
  for (const RunRow* row : runs) {
    const RunOverview& run = *row->overview;
    trial.hparams.insert(run.hparams.begin(), run.hparams.end());
    trial.last_step = std::max(trial.last_step, run.last_step);
    trial.last_time = std::max(trial.last_time, run.last_time);
    std::string_view inner = folder_of_run(*row).substr(std::min(folder.size(), folder_of_run(*row).size()));
    if (inner.starts_with('/')) inner.remove_prefix(1);
    for (const MetricOverview& metric : run.metrics) {
      if (!trial.metrics.emplace(name_in_trial(inner, metric.tag), &metric).second &&
          rank_of_run(*row) == rank_of_run(*runs.front()))
        trial.metrics.emplace(join_path(inner, metric.tag), &metric);
    }
  }
  keep_most_prominent(trial.metrics, max_metrics);
  for (const auto& [name, metric] : trial.metrics) {
    if (metric->non_finite &&
        (!trial.diverged || shows_divergence_better(*metric, *trial.metrics.at(*trial.diverged))))
      trial.diverged = name;
  }
  return trial;
}

}  // namespace tbhub::agent::data
