#include "master/experiments/summary_table.hpp"

#include "master/core/database/columns.hpp"
#include "master/core/model/stored_json.hpp"

namespace tbhub::master {
namespace {

/// Statements cast these values to numbers, so one bad value would fail a whole list.
Json checked_number(const Json& value) {
  if (!value.is_null() && (value.is_boolean() || !json_number(value)))
    throw Error(Code::Internal, "an agent sent {} as a number", quote(dump_json(value)));
  return value;
}

std::string name_of_tag(std::string_view tag) {
  return printable(tag.starts_with(kMetricPrefix) ? tag.substr(kMetricPrefix.size()) : tag);
}

bool is_reported(const std::string& tag, const AllSeries& reported) {
  return tag.starts_with(kMetricPrefix) && std::ranges::any_of(reported, [&tag](const auto& series) {
           return protocol::may_be_written_as(series.first, tag);
         });
}

}  // namespace

TrialSummary read_summary(const Json& line, const AllSeries& reported) {
  TrialSummary summary{.hparams = line.at("hparams").get<Json::object_t>(),
                       .last_step = line.at("lastStep"),
                       .last_write = read_time(line.at("lastWrite"))};
  for (const auto& [tag, metric] : line.at("metrics").get_ref<const Json::object_t&>()) {
    if (is_reported(tag, reported)) continue;
    const std::string name = name_of_tag(tag);
    Json& stored = summary.metrics[name] = {{"step", metric.at("step").get<std::int64_t>()}};
    for (const char* key : {"value", "min", "max"}) stored[key] = checked_number(metric.at(key));
    summary.curves[name] = metric.at("curve");
  }
  if (const Json& point = line.at("nonFinite"); !point.is_null()) {
    summary.non_finite = {name_of_tag(point.at("metric").get<std::string>()), point.at("step"),
                          checked_number(point.at("value"))};
  }
  return summary;
}

std::optional<NonFinite> non_finite_of(const Trial& trial, const TrialSummary& summary) {
  if (summary.non_finite) return summary.non_finite;
  std::optional<NonFinite> earliest;
  for (const auto& [tag, series] : trial.series) {
    const bool is_known = !std::isfinite(series.non_finite_value);
    const auto [step, value] = is_known ? std::pair(series.non_finite_step, series.non_finite_value)
                                        : std::pair(series.last_step, series.last_value);
    if (!std::isfinite(value) && (!earliest || step < earliest->step))
      earliest = {name_of_tag(tag), step, number_json(value)};
  }
  return earliest;
}

void SummaryTable::store(const TrialSummaries& summaries, bool is_stale) {
  Json rows = Json::array();
  for (const auto& [id, summary] : summaries) {
    Strings names;
    for (const auto& metric : summary.metrics.items()) names.push_back(metric.key());
    rows.push_back({{"trial_id", id},
                    {"names", names},
                    {"hparams", summary.hparams},
                    {"metrics", summary.metrics},
                    {"curves", summary.curves},
                    {"last_step", summary.last_step},
                    {"last_write", format_time(summary.last_write.value())},
                    {"non_finite", summary.non_finite ? Json(*summary.non_finite) : Json()},
                    {"is_final", summary.is_final && !is_stale}});
  }
  if (rows.empty()) return;
  // The lock keeps a trial from being deleted between the join and the check of the key.
  pool_.query(R"(
      INSERT INTO trial_summaries AS old
      SELECT s.* FROM jsonb_populate_recordset(NULL::trial_summaries, $1) s JOIN trials t ON t.id = s.trial_id
      ORDER BY t.id FOR KEY SHARE OF t
      ON CONFLICT (trial_id) DO UPDATE SET hparams = excluded.hparams, metrics = excluded.metrics,
        names = excluded.names, curves = excluded.curves,
        last_step = excluded.last_step, last_write = excluded.last_write,
        non_finite = excluded.non_finite, is_final = excluded.is_final
      WHERE old IS DISTINCT FROM excluded AND (NOT $2 OR excluded.last_write > old.last_write))",
              {parameter(std::move(rows)), parameter(is_stale)});
}

TrialSummaries SummaryTable::of_trials(const std::vector<int>& ids, const std::string& curve) {
  TrialSummaries summaries;
  for (const int id : ids) summaries[id];
  for (Json& row : pool_.query(R"(
      SELECT jsonb_build_array(trial_id, hparams, metrics, CASE WHEN $2 <> '' THEN curves -> $2 END, last_step,
                               last_write, non_finite)
      FROM trial_summaries WHERE trial_id = ANY ($1))",
                               {array_parameter(ids), curve})) {
    TrialSummary& summary = summaries[row[0]] = {.hparams = std::move(row[1]),
                                                 .metrics = std::move(row[2]),
                                                 .last_step = row[4],
                                                 .last_write = read_time(row[5])};
    if (!row[3].is_null()) summary.curves[curve] = std::move(row[3]);
    if (!row[6].is_null()) summary.non_finite = row[6].get<NonFinite>();
  }
  return summaries;
}

std::vector<int> SummaryTable::unfinished(int experiment_id) {
  return Json(pool_.query(R"(
      SELECT t.id FROM trials t LEFT JOIN trial_summaries s ON s.trial_id = t.id
      WHERE t.experiment_id = $1 AND s.is_final IS NOT TRUE ORDER BY t.id)",
                          {std::to_string(experiment_id)}))
      .get<std::vector<int>>();
}

void SummaryTable::forget_stored(int experiment_id) {
  pool_.query(
      "DELETE FROM trial_summaries USING trials t WHERE t.id = trial_id AND t.experiment_id = $1 AND t.logs "
      "= ''",
      {std::to_string(experiment_id)});
}

Strings SummaryTable::metric_names(int experiment_id) {
  return Json(pool_.query(R"(
      SELECT to_jsonb(substr(tag, $2::integer + 1)) FROM trials, jsonb_object_keys(series) tag WHERE experiment_id = $1
      UNION SELECT jsonb_array_elements(names)
      FROM (SELECT DISTINCT names FROM trials t JOIN trial_summaries ON trial_id = t.id WHERE experiment_id = $1) lists
      ORDER BY 1)",
                          {std::to_string(experiment_id), std::to_string(kMetricPrefix.size())}))
      .get<Strings>();
}

std::vector<int> SummaryTable::best_trials(int experiment_id, const std::string& name, bool smaller_is_better,
                                           int count) {
  const std::vector<Json> rows = pool_.query(
      fmt::format(R"(
      SELECT t.id FROM trials t LEFT JOIN trial_summaries s ON s.trial_id = t.id
      WHERE t.experiment_id = $1 AND (t.series ? $2 OR s.metrics ? $3)
      ORDER BY CASE WHEN t.series ? $2 THEN (SELECT {} FROM metric_chunks WHERE trial_id = t.id AND tag = $2)
                    ELSE (s.metrics -> $3 ->> '{}')::float8 END {} NULLS LAST, t.id
      LIMIT $4)",
                  smaller_is_better ? "min(lowest)" : "max(highest)", smaller_is_better ? "min" : "max",
                  smaller_is_better ? "" : "DESC"),
      {std::to_string(experiment_id), std::string(kMetricPrefix) + name, name, std::to_string(count)});
  return Json(rows).get<std::vector<int>>();
}

}  // namespace tbhub::master
