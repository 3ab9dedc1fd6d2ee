#pragma once

#include "master/core/database/connection.hpp"
#include "master/experiments/model/metrics.hpp"

namespace tbhub::master {

struct MetricChunk {
  std::string tag;
  Points points;
};

class MetricTable {
 public:
  static constexpr std::size_t kChunksPerPage = 200;

  explicit MetricTable(ConnectionPool& pool) : pool_(pool) {}

  /// Adds all of the report or none. Adding a report twice is the same as adding it once.
  void add(int trial_id, const MetricReport& report);
  /// A page of the chunks that changed after a revision, by tag and step, beginning after `previous`.
  std::vector<MetricChunk> chunks(int trial_id, std::int64_t after_revision, const MetricChunk* previous);

  /// Returns a series' points from one step to another, both included.
  Points points(int trial_id, const std::string& tag, std::int64_t first_step, std::int64_t last_step);

  /// Returns up to `count` evenly spread points, including the last, for each of the trials that has the
  /// series.
  std::map<int, Points> outlines(const std::vector<int>& trial_ids, const std::string& tag, int count);

 private:
  ConnectionPool& pool_;
};

/// Read the columns `series` and `resumes` of a trial.
AllSeries read_series(const Json& column);
std::vector<Resume> read_resumes(const Json& column);

}  // namespace tbhub::master
