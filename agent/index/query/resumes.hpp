#pragma once

#include "agent/index/query/file_series.hpp"

namespace tbhub::agent::data {

/// One writer's files, joined. Each list of series is in the order of their keys.
struct Joined {
  std::vector<Series> latest;
  /// The trainings that a later one has restarted from the beginning, oldest first.
  std::vector<std::vector<Series>> earlier;
  /// The records that are in neither list.
  Superseded superseded;
};

/// Joins one writer's files. A restart, or a file's first record of a series, supersedes the earlier records
/// from its step on.
Joined join_files(const std::vector<const FileSeries*>& files);

}  // namespace tbhub::agent::data
