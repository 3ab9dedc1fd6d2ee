#pragma once

#include <nlohmann/json.hpp>

#include "master/core/database/connection.hpp"
#include "master/core/model/job.hpp"
#include "master/experiments/model/experiment.hpp"

namespace tbhub::master {

/// What an agent found in a trial's event files. The JSON is as the table `trial_summaries` has it.
struct TrialSummary {
  Json hparams = Json::object();
  Json metrics = Json::object();
  Json curves = Json::object();
  std::int64_t last_step = 0;
  std::optional<Time> last_write;
  std::optional<NonFinite> non_finite;
  bool is_final = false;
};
/// By trial.
using TrialSummaries = std::map<int, TrialSummary>;

/// Reads a line from a data server, and leaves out the metrics that the trial also reported. Throws if the
/// line is malformed.
TrialSummary read_summary(const Json& line, const AllSeries& reported);

/// Returns the point in the trial's files, or else the earliest that it reported, if there is one.
std::optional<NonFinite> non_finite_of(const Trial& trial, const TrialSummary& summary);

class SummaryTable {
 public:
  explicit SummaryTable(ConnectionPool& pool) : pool_(pool) {}

  /// What a stale source gave replaces no summary that is newer.
  void store(const TrialSummaries& summaries, bool is_stale);
  /// Has an entry for each ID, with the curve of only the one metric.
  TrialSummaries of_trials(const std::vector<int>& ids, const std::string& curve = "");
  /// Returns those of the trials whose summaries are not final.
  std::vector<int> unfinished(int experiment_id);
  /// Forgets the summaries of the trials that lie in the experiment's storage.
  void forget_stored(int experiment_id);

  /// Returns the names of all metrics that any trial of the experiment has reported or has in its files.
  Strings metric_names(int experiment_id);
  /// Ranks the trials that have the metric by the best value that each has reached, best first.
  std::vector<int> best_trials(int experiment_id, const std::string& name, bool smaller_is_better, int count);

 private:
  ConnectionPool& pool_;
};

}  // namespace tbhub::master
