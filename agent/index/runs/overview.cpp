#include "agent/index/runs/overview.hpp"

#include <nlohmann/json.hpp>

#include "common/base/error.hpp"
#include "common/events/metric_names.hpp"

namespace tbhub::agent::data {
namespace {

/// A double would take two large integers for equal.
long double exact_value(const ScalarPoint& point) {
  return point.chunk->with_number_type([&point]<class Number>(Number /*zero*/) {
    return static_cast<long double>(point.chunk->stored<Number>(point.index));
  });
}

MetricOverview summarise_scalars(const Series& series) {
  MetricOverview metric{series.tag, &series};
  for (const Slice& slice : series.slices) {
    const Chunk& chunk = *slice.chunk;
    const Extremes found =
        slice.size() == chunk.count ? chunk.extremes : chunk.find_extremes(slice.begin, slice.end);
    metric.count += slice.size();
    metric.last = {&chunk, slice.end - 1};
    if (found.non_finite && !metric.non_finite) metric.non_finite = {&chunk, *found.non_finite};
    if (!found.lowest) continue;
    const ScalarPoint lowest{&chunk, *found.lowest};
    const ScalarPoint highest{&chunk, *found.highest};
    if (!metric.lowest || exact_value(lowest) < exact_value(metric.lowest)) metric.lowest = lowest;
    if (!metric.highest || exact_value(highest) > exact_value(metric.highest)) metric.highest = highest;
  }
  return metric;
}

/// Python writes NaN and the infinities as bare words, which are not JSON. They become strings.
std::string with_quoted_non_finite(std::string_view text) {
  std::string json;
  for (bool in_string = false; !text.empty();) {
    std::size_t length = in_string && text.front() == '\\' ? 2 : 1;
    in_string = in_string != (text.front() == '"');
    std::string_view mark;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!in_string && text.starts_with(word)) std::tie(length, mark) = std::pair(word.size(), "\"");
    }
    json.append(mark).append(text.substr(0, length)).append(mark);
    text.remove_prefix(std::min(length, text.size()));
  }
  return json;
}

events::Hyperparameters read_arguments(std::string_view text) try {
  const Json arguments = parse_json(with_quoted_non_finite(text));
  return arguments.is_object() ? events::hyperparameters_of(arguments) : events::Hyperparameters();
} catch (const Error&) {
  // Scripts log all kinds of text under this name.
  return {};
}

RunOverview make_overview(const Run& run) {
  RunOverview overview{.last_time = run.start_time};
  if (const Series* start = run.find({events::kSessionStartTag, "hparams", DataClass::Tensor}))
    overview.hparams = events::read_hyperparameters(start->metadata->content);
  for (const Series& series : run.series) {
    const bool is_scalar = series.key().is_of_scalars();
    for (const Slice& slice : series.slices) {
      overview.last_time = std::max(overview.last_time, slice.max_time());
      if (is_scalar) overview.last_step = std::max(overview.last_step, std::optional(slice.max_step()));
    }
    if (is_scalar) {
      const Slice& first = series.slices.front();
      overview.first_time = std::min(overview.first_time, first.chunk->time(first.begin));
      overview.metrics.push_back(summarise_scalars(series));
    }
    if (!series.metadata->arguments.empty())
      overview.hparams.merge(read_arguments(series.metadata->arguments));
  }
  overview.has_superseded_points =
      std::ranges::any_of(run.superseded, [](const auto& entry) { return entry.first.is_of_scalars(); });
  return overview;
}

}  // namespace

const MetricOverview* RunOverview::find(std::string_view tag) const {
  const auto found = std::ranges::lower_bound(metrics, tag, {}, &MetricOverview::tag);
  return found != metrics.end() && found->tag == tag ? &*found : nullptr;
}

bool shows_divergence_better(const MetricOverview& a, const MetricOverview& b) {
  return std::pair(!events::is_loss(a.tag), a.non_finite.step()) <
         std::pair(!events::is_loss(b.tag), b.non_finite.step());
}

const MetricOverview* RunOverview::diverged() const {
  const MetricOverview* best = nullptr;
  for (const MetricOverview& metric : metrics) {
    if (metric.non_finite && (best == nullptr || shows_divergence_better(metric, *best))) best = &metric;
  }
  return best;
}

const RunOverview& overview_of(const Run& run) {
  return run.overview.get([&run] { return make_overview(run); });
}

}  // namespace tbhub::agent::data
