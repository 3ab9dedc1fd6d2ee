#pragma once

#include "agent/index/query/file_series.hpp"

namespace tbhub::agent::data {

/// One writer's files, joined. Each list of series is in the order of their keys.
struct Joined {
  std::vector<Series> latest;
  /// The trainings that later ones have started again, oldest first.
  std::vector<std::vector<Series>> earlier;
  /// The records that are in neither.
  std::int64_t superseded = 0;
};

/// A file's first record of a series, and a restart, supersede what was written before them from their step
/// on.
Joined join_files(const std::vector<const FileSeries*>& files);

}  // namespace tbhub::agent::data
