#include "master/experiments/metric_table.hpp"

#include <nlohmann/json.hpp>

#include <cmath>
#include <limits>
#include <span>

#include "common/base/crypto.hpp"
#include "common/base/error.hpp"
#include "master/core/database/columns.hpp"

namespace tbhub::master {
namespace {

static_assert(sizeof(Point) == 32);

constexpr std::size_t kMaxChunkPoints = 1000;
/// Appending rewrites the row, so a chunk is closed while its row still fits in a quarter of a page.
constexpr std::size_t kOpenChunkPoints = 56;
constexpr std::size_t kMaxResumes = 1000;

/// The chunks of a series that hold any of a range of steps, from the last one that begins at or before it.
constexpr std::string_view kOverlapping = R"(
    trial_id = $1 AND tag = $2 AND first_step <= $4 AND first_step >= coalesce(
      (SELECT max(first_step) FROM metric_chunks WHERE trial_id = $1 AND tag = $2 AND first_step <= $3), $3))";

Points points_in(std::string_view bytes) {
  Points points(bytes.size() / sizeof(Point));
  bytes.copy(reinterpret_cast<char*>(points.data()), points.size() * sizeof(Point));
  return points;
}

Json chunk_row(const std::string& tag, std::int64_t first_step, std::span<const Point> points) {
  double lowest = std::numeric_limits<double>::quiet_NaN();
  double highest = lowest;
  for (const Point& point : points) {
    lowest = std::fmin(lowest, point.value);
    highest = std::fmax(highest, point.value);
  }
  return {{"tag", tag},
          {"first_step", first_step},
          {"last_step", points.back().step},
          {"lowest", std::isnan(lowest) ? Json() : number_json(lowest)},
          {"highest", std::isnan(highest) ? Json() : number_json(highest)},
          {"points", "\\x" + hex({reinterpret_cast<const char*>(points.data()), points.size_bytes()})}};
}

Json series_column(const AllSeries& all) {
  Json column = Json::object();
  for (const auto& [tag, series] : all) {
    Json& stored = column[tag] = series;
    stored["last_value"] = number_json(series.last_value);
    stored["non_finite_value"] = number_json(series.non_finite_value);
  }
  return column;
}

Json resumes_column(const std::vector<Resume>& resumes) {
  Json column = Json::array();
  for (const Resume& resume : resumes) column.push_back({resume.step, resume.time_us});
  return column;
}

/// One report's changes to a trial whose row is locked.
class Ingest {
 public:
  Ingest(Connection& connection, int trial_id)
      : connection_(connection), trial_id_(std::to_string(trial_id)) {
    const Json row = connection_
                         .query(
                             "SELECT jsonb_build_array(revision, series, resumes) FROM trials WHERE id = $1 "
                             "FOR NO KEY UPDATE",
                             {trial_id_})
                         .at(0);
    revision_ = row[0].get<std::int64_t>() + 1;
    all_series_ = read_series(row[1]);
    resumes_ = read_resumes(row[2]);
  }

  void add(const MetricReport& report) {
    int latest_run = 0;
    std::optional<int> trained_in;
    for (const auto& [tag, series] : all_series_) {
      latest_run = std::max(latest_run, series.run_id);
      if (series.group == kTrainingGroup) trained_in = std::max(trained_in.value_or(0), series.run_id);
    }
    const int run_id = report.run_id == 0 ? latest_run : report.run_id;
    if (run_id < latest_run) return;  // The report is from a run that has been replaced.
    // Only a training report shows where a resumed run continues. Before the first, the run may report a
    // check of the model at step 0.
    const bool is_training = report.group == kTrainingGroup;
    const bool is_early = !is_training && trained_in && *trained_in < run_id;
    for (const std::string& name : names_in_order_of_claim(report)) {
      const std::string tag = tag_for(report.group, name, all_series_);
      const bool keeps_run = is_early && all_series_.contains(tag);
      Series& series = add(tag, report.points.at(name), is_early ? 0 : report.run_id);
      if (!keeps_run) series.run_id = run_id;
      series.group = printable(report.group);
      series.name = printable(name);
    }
    if (is_training && trained_in.value_or(0) < report.run_id) abandon(report.run_id, report.resume);
  }

  void save(std::int64_t steps_completed) {
    connection_.query(
        R"(
        WITH chunks AS (
          INSERT INTO metric_chunks AS old (trial_id, revision, tag, first_step, last_step, lowest, highest, points)
          SELECT $1, $2, tag, first_step, last_step, lowest, highest, points FROM jsonb_populate_recordset(NULL::metric_chunks, $3)
          ON CONFLICT (trial_id, tag, first_step) DO UPDATE SET
            last_step = excluded.last_step, revision = excluded.revision, points = old.points || excluded.points,
            lowest = least(old.lowest, excluded.lowest), highest = greatest(old.highest, excluded.highest))
        UPDATE trials SET revision = $2, rewritten_at = CASE WHEN $4 THEN $2 ELSE rewritten_at END, series = $5, resumes = $7,
          steps_completed = greatest(steps_completed, $6), heard_at = CASE WHEN heard_at IS NOT NULL THEN now() END
        WHERE id = $1)",
        {trial_id_, std::to_string(revision_), parameter(std::move(rows_)), parameter(has_dropped_points_),
         parameter(series_column(all_series_)), std::to_string(steps_completed),
         parameter(resumes_column(resumes_))});
  }

 private:
  /// Drops what the runs before this one reported from the resume's step on.
  void abandon(int run_id, const Resume& resume) {
    for (auto entry = all_series_.begin(); entry != all_series_.end();) {
      Series& series = entry->second;
      const bool is_abandoned = series.run_id < run_id && series.last_step >= resume.step;
      const bool is_gone = is_abandoned && !cut(entry->first, series, resume.step);
      entry = is_gone ? all_series_.erase(entry) : std::next(entry);
    }
    if (!has_dropped_points_) return;
    std::erase_if(resumes_, [&resume](const Resume& earlier) { return earlier.step >= resume.step; });
    if (resumes_.size() == kMaxResumes) resumes_.erase(resumes_.begin());
    resumes_.push_back(resume);
  }

  Series& add(const std::string& tag, Points points, int run_id) {
    for (Point& point : points) point.revision = revision_;
    const auto [entry, is_new] = all_series_.try_emplace(tag, Series{.first_step = points.front().step});
    if (all_series_.size() > kMaxSeriesPerTrial) {
      throw Error(Code::InvalidArgument, "a trial takes up to {} metrics, and {} is one too many",
                  kMaxSeriesPerTrial, quote(tag));
    }
    Series& series = entry->second;
    if (is_new || points.front().step > series.last_step) {
      append(tag, series, points);
    } else {
      rewrite(tag, series, points, run_id > series.run_id);
    }
    return series;
  }

  void append(const std::string& tag, Series& series, const Points& points) {
    note_non_finite(series, points, points.front().step, points.back().step);
    if (series.chunk_size > 0 && series.chunk_size + points.size() <= kOpenChunkPoints) {
      rows_.push_back(chunk_row(tag, series.chunk_step, points));
      series.chunk_size += points.size();
    } else {
      add_chunks(tag, points);
      series.chunk_step = points.front().step;
      series.chunk_size = points.size();
    }
    series.last_step = points.back().step;
    series.last_value = points.back().value;
  }

  /// Touches only the chunks that the report overlaps, so a retry costs no more than a report.
  void rewrite(const std::string& tag, Series& series, const Points& reported, bool resumed) {
    const Strings range =
        range_of(tag, reported.front().step, resumed ? series.last_step : reported.back().step);
    const Points stored = read_overlapping(range);
    const std::optional<Points> merged = merge_points(stored, reported, resumed);
    if (!merged) return;
    replace_overlapping(range, *merged);
    note_non_finite(series, *merged, merged->front().step, resumed ? series.last_step : merged->back().step);
    // A board takes a later value for a step in place of the earlier, so only a resume makes it fetch all
    // again.
    has_dropped_points_ = has_dropped_points_ || resumed;
    series.first_step = std::min(series.first_step, merged->front().step);
    if (resumed || merged->back().step >= series.last_step) {
      series.last_step = merged->back().step;
      series.last_value = merged->back().value;
      series.chunk_step = merged->front().step;
      series.chunk_size = merged->size();
    }
  }

  /// Drops the points from `step` on, and returns whether any is left.
  bool cut(const std::string& tag, Series& series, std::int64_t step) {
    const Strings range = range_of(tag, step - 1, series.last_step);
    Points kept = read_overlapping(range);
    kept.erase(std::ranges::lower_bound(kept, step, {}, &Point::step), kept.end());
    replace_overlapping(range, kept);
    note_non_finite(series, {}, step, series.last_step);
    has_dropped_points_ = true;
    if (kept.empty()) return false;
    series.chunk_size = 0;
    series.last_step = kept.back().step;
    series.last_value = kept.back().value;
    return true;
  }

  /// The parameters of `kOverlapping`.
  [[nodiscard]] Strings range_of(const std::string& tag, std::int64_t first_step,
                                 std::int64_t last_step) const {
    return {trial_id_, tag, std::to_string(first_step), std::to_string(last_step)};
  }

  Points read_overlapping(const Strings& range) {
    std::string bytes;
    for (const Strings& row : connection_.query_bytes(
             fmt::format("SELECT points FROM metric_chunks WHERE {} ORDER BY first_step", kOverlapping),
             range)) {
      bytes += row[0];
    }
    return points_in(bytes);
  }

  void replace_overlapping(const Strings& range, const Points& points) {
    connection_.query(fmt::format("DELETE FROM metric_chunks WHERE {}", kOverlapping), range);
    add_chunks(range[1], points);
  }

  void add_chunks(const std::string& tag, std::span<const Point> points) {
    while (!points.empty()) {
      const std::size_t count = std::min(points.size(), kMaxChunkPoints);
      rows_.push_back(chunk_row(tag, points.front().step, points.first(count)));
      points = points.subspan(count);
    }
  }

  Connection& connection_;
  std::string trial_id_;
  std::int64_t revision_ = 0;
  AllSeries all_series_;
  std::vector<Resume> resumes_;
  Json rows_ = Json::array();
  bool has_dropped_points_ = false;
};

}  // namespace

void MetricTable::add(int trial_id, const MetricReport& report) {
  if (report.points.empty()) return;
  pool_.transaction([&](Connection& connection) {
    Ingest ingest(connection, trial_id);
    ingest.add(report);
    ingest.save(report.steps_completed);
  });
}

std::vector<MetricChunk> MetricTable::chunks(int trial_id, std::int64_t after_revision,
                                             const MetricChunk* previous) {
  std::vector<MetricChunk> page;
  // The page continues from the last step sent, because a report may have joined chunks since then.
  for (const Strings& row :
       pool_.query_bytes(R"(
      SELECT tag, points FROM metric_chunks WHERE trial_id = $1 AND revision > $2 AND (tag, last_step) > ($3, $4)
        AND (tag, first_step) >= ($3, coalesce(
          (SELECT max(first_step) FROM metric_chunks WHERE trial_id = $1 AND tag = $3 AND first_step <= $4), $4))
      ORDER BY tag, first_step LIMIT $5)",
                         {std::to_string(trial_id), std::to_string(after_revision),
                          previous == nullptr ? "" : previous->tag,
                          std::to_string(previous == nullptr ? 0 : previous->points.back().step),
                          std::to_string(kChunksPerPage)})) {
    page.push_back({row[0], points_in(row[1])});
  }
  return page;
}

Points MetricTable::points(int trial_id, const std::string& tag, std::int64_t first_step,
                           std::int64_t last_step) {
  std::string bytes;
  for (const Strings& row : pool_.query_bytes(
           fmt::format("SELECT points FROM metric_chunks WHERE {} ORDER BY first_step", kOverlapping),
           {std::to_string(trial_id), tag, std::to_string(first_step), std::to_string(last_step)})) {
    bytes += row[0];
  }
  Points found = points_in(bytes);
  std::erase_if(found, [&](const Point& point) { return point.step < first_step || point.step > last_step; });
  return found;
}

std::map<int, Points> MetricTable::outlines(const std::vector<int>& trial_ids, const std::string& tag,
                                            int count) {
  std::map<int, Points> found;
  // `later` counts the series' points from a chunk's first on. Strides are reckoned from the end, and the
  // first point is added.
  for (const Strings& row : pool_.query_bytes(R"(
      SELECT trial_id::text, substring(points FROM i::integer * 32 + 1 FOR 32)
      FROM (SELECT trial_id, first_step, points, length(points) / 32 AS size,
                   sum(length(points) / 32) OVER (PARTITION BY trial_id ORDER BY first_step DESC) AS later,
                   sum(length(points) / 32) OVER (PARTITION BY trial_id) AS total
            FROM metric_chunks WHERE trial_id = ANY ($1) AND tag = $2) chunk,
           LATERAL (SELECT (total + $3 - 2) / ($3 - 1) AS stride) step,
           LATERAL (SELECT generate_series((later - 1) % stride, size - 1, stride) AS i
                    UNION SELECT 0 WHERE later = total) picked
      ORDER BY trial_id, first_step, i)",
                                              {array_parameter(trial_ids), tag, std::to_string(count)})) {
    found[std::stoi(row[0])].push_back(points_in(row[1]).at(0));
  }
  return found;
}

AllSeries read_series(const Json& column) {
  AllSeries all;
  for (auto entry = column.begin(); entry != column.end(); ++entry) {
    for_each_field(all[entry.key()], [&stored = *entry]<class Value>(const char* name, Value& value) {
      if constexpr (std::is_same_v<Value, double>) {
        value = json_number(stored.value(name, Json())).value_or(0);
      } else {
        value = stored.value(name, Value());
      }
    });
  }
  return all;
}

std::vector<Resume> read_resumes(const Json& column) {
  std::vector<Resume> resumes;
  for (const Json& resume : column) resumes.push_back({resume[0], resume[1]});
  return resumes;
}

}  // namespace tbhub::master
