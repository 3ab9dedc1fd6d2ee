// What the master keeps of each trial's event files.

#include "agent/index/query/sampler.hpp"
#include "agent/index/runs/trials.hpp"
#include "agent/index/server/data_routes.hpp"
#include "agent/index/server/printing.hpp"
#include "common/base/json.hpp"

namespace tbhub::agent::data {
namespace {

constexpr std::size_t kMaxSummarisedMetrics = 1000;
constexpr std::size_t kMaxSummarisedHparams = 1000;
/// A longer name or value is left out, so that a trial's line has a bounded size.
constexpr std::size_t kMaxSummarisedTextBytes = 1000;
constexpr std::size_t kSmallCurvePoints = 40;

std::string json_of(const Cell& cell) {
  std::string text;
  append_cell(text, cell, Syntax::Json);
  return text;
}

/// The curve is an even sample, with the first point that is not finite added.
std::string small_curve(const MetricOverview& metric) {
  Strings points;
  const auto add = [&points](const ScalarPoint& point) {
    points.push_back(fmt::format("[{},{}]", point.step(), json_of(cell_of(point))));
  };
  ScalarPoint non_finite = metric.non_finite;
  for (const Slice& slice : sample_evenly(metric.series->slices, kSmallCurvePoints - (non_finite ? 1 : 0))) {
    for (ScalarPoint point{slice.chunk, slice.begin}; point.index < slice.end; ++point.index) {
      if (non_finite && non_finite.step() <= point.step()) {
        if (const ScalarPoint first = std::exchange(non_finite, {}); first.step() < point.step()) add(first);
      }
      add(point);
    }
  }
  return join(points, ",");
}

std::string summary_line(std::string_view folder, const RunRows& runs) {
  const TrialOverview trial = overview_of_trial(folder, runs, kMaxSummarisedMetrics);
  Strings hparams;
  for (const auto& [name, value] : trial.hparams) {
    const std::string text = json_of(cell_of(value));
    if (std::max(name.size(), text.size()) <= kMaxSummarisedTextBytes &&
        hparams.size() < kMaxSummarisedHparams)
      hparams.push_back(fmt::format("{}:{}", json_string(name), text));
  }
  Strings metrics;
  for (const auto& [name, metric] : trial.metrics) {
    if (name.size() > kMaxSummarisedTextBytes) continue;
    metrics.push_back(fmt::format(R"({}:{{"step":{},"value":{},"min":{},"max":{},"curve":[{}]}})",
                                  json_string(name), metric->last.step(), json_of(cell_of(metric->last)),
                                  json_of(cell_of(metric->lowest)), json_of(cell_of(metric->highest)),
                                  small_curve(*metric)));
  }
  std::string non_finite = "null";
  if (trial.diverged) {
    const ScalarPoint& point = trial.metrics.at(*trial.diverged)->non_finite;
    non_finite = fmt::format(R"({{"metric":{},"step":{},"value":{}}})",
                             json_string(trial.diverged->substr(0, kMaxSummarisedTextBytes)), point.step(),
                             json_of(cell_of(point)));
  }
  return fmt::format(
      R"({{"folder":{},"lastStep":{},"lastWrite":"{}","nonFinite":{},"hparams":{{{}}},"metrics":{{{}}}}})"
      "\n",
      json_string(folder), trial.last_step.value_or(0), format_wall_time(trial.last_time), non_finite,
      join(hparams, ","), join(metrics, ","));
}

}  // namespace

void answer_summaries(const http::Query& query, Reply& reply) {
  const Catalog& catalog = reply.catalog();
  const bool is_import = query.flag("import");
  auto trials = std::make_shared<RunsByTrial>(is_import ? runs_as_trials(catalog.table())
                                                        : trials_in(catalog.table(), query.get("source")));
  reply.content_type = "application/x-ndjson";
  reply << fmt::format(R"({{"isStale":{},"message":{},"skipsTop":{},"trials":{}}})"
                       "\n",
                       catalog.completeness.is_stale, json_string(catalog.completeness.message),
                       is_import && catalog.runs.contains(".") && !trials->contains(""), trials->size());
  reply.finish_with([trials](std::string& piece) {
    if (trials->empty()) return false;
    const auto trial = trials->extract(trials->begin());
    piece += summary_line(trial.key(), trial.mapped());
    return true;
  });
}

}  // namespace tbhub::agent::data
