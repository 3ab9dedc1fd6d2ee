#pragma once

#include <map>
#include <variant>

#include "agent/index/query/series.hpp"

namespace tbhub::agent::data {

/// One file's restarts and records in the order written, with each record assigned to its series.
struct FileSeries {
  const EventFile* file = nullptr;
  double end_time = 0;
  /// The records of one series within a block. There is at least one record.
  using Records = Series;
  std::vector<std::variant<Restart, Records>> entries;

  void add_part(FileSeries part);
};

/// Reads a folder's files one after another. It remembers each tag's plugin, because some writers give that
/// only in the tag's first record.
class FileSeriesReader {
 public:
  FileSeries read(const EventFile& file);
  /// Counts the records so far that belong to no series.
  [[nodiscard]] std::int64_t skipped() const { return skipped_; }

 private:
  std::map<std::string_view, const Metadata*> latest_;
  std::int64_t skipped_ = 0;
};

}  // namespace tbhub::agent::data
