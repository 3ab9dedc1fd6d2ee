#pragma once

#include "agent/index/runs/table.hpp"

/// A trial is a folder, which may hold several runs: one for each rank, say, or for training and validation.
namespace tbhub::agent::data {

/// The runs, keyed by the folder of their trial.
using RunsByTrial = std::map<std::string_view, RunRows>;

/// For an experiment, each trial's folder lies directly in the source's, which may be empty.
RunsByTrial trials_in(const RunTable& table, std::string_view source);
/// For an import, each run is a trial, and one with scalars takes in the runs under it. Runs such as
/// `a/train` and `a/val` make one trial `a`. The top folder, whose key is empty, is a trial only if no other
/// is.
RunsByTrial runs_as_trials(const RunTable& table);

struct TrialOverview {
  events::Hyperparameters hparams;
  /// A tag that several ranks logged shows once. Any other that is taken has its run's folder in front, as
  /// has each tag of a run such as `validation`.
  std::map<std::string, const MetricOverview*> metrics;
  std::optional<std::int64_t> last_step;
  double last_time = 0;
  /// The name of the metric that best shows where the trial went wrong, if any value is not finite.
  std::optional<std::string> diverged;
};

/// Keeps the most prominent metrics, up to the number given.
TrialOverview overview_of_trial(std::string_view folder, RunRows runs, std::size_t max_metrics);

}  // namespace tbhub::agent::data
