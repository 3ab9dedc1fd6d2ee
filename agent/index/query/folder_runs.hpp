#pragma once

#include "agent/index/query/series.hpp"

namespace tbhub::agent::data {

/// The runs that one folder's event files make. The runs depend only on the files' records, and not on how
/// those are cut into segments.
class FolderRuns {
 public:
  explicit FolderRuns(std::vector<EventFile> files);
  FolderRuns(const FolderRuns&) = delete;

  /// The first run has the folder's own name. There is no run if no file holds an event.
  [[nodiscard]] const std::vector<Run>& runs() const { return runs_; }
  /// Counts the records that later ones have replaced.
  [[nodiscard]] std::int64_t superseded() const { return superseded_; }
  /// Counts the records that could not be decoded.
  [[nodiscard]] std::int64_t skipped() const { return skipped_; }

 private:
  std::vector<EventFile> files_;
  std::vector<Run> runs_;
  std::int64_t superseded_ = 0;
  std::int64_t skipped_ = 0;
};

}  // namespace tbhub::agent::data
