#include "agent/index/query/folder_runs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "agent/index/query/reported.hpp"
#include "agent/index/query/resumes.hpp"
#include "agent/index/query/writers.hpp"
#include "common/base/check.hpp"
#include "common/events/parts.hpp"

namespace tbhub::agent::data {
namespace {

Run run_with(std::string suffix, std::vector<Series> all_series) {
  double start_time = kNever;
  for (const Series& series : all_series) {
    const Slice& first = series.slices.front();
    start_time = std::min(start_time, first.chunk->time(first.begin));
  }
  return {std::move(suffix), start_time, std::move(all_series)};
}

}  // namespace

FolderRuns::FolderRuns(std::vector<EventFile> files) : files_(std::move(files)) {
  std::ranges::sort(files_, comes_before, &EventFile::path);
  double start_time = kNever;
  FileSeriesReader reader;
  std::vector<FileSeries> written;
  std::optional<FileSeries> reported;
  std::map<std::string_view, std::size_t> index_by_name;
  for (EventFile& file : files_) {
    start_time = std::min(start_time, file.min_time());
    if (file.is_reported) {
      reported = reader.read(file);
      continue;
    }
    const auto [entry, is_first] =
        index_by_name.try_emplace(events::without_part_suffix(file.path), written.size());
    file.first_part = is_first ? nullptr : written[entry->second].file;
    is_first ? written.push_back(reader.read(file)) : written[entry->second].add_part(reader.read(file));
  }
  skipped_ = reader.skipped();
  if (start_time == kNever) return;

  for (std::size_t number = 0; const std::vector<const FileSeries*>& writer : group_by_writer(written)) {
    const std::string suffix = ++number == 1 ? "" : fmt::format("/[writer {}]", number);
    Joined joined = join_files(writer);
    const bool has_run = number == 1 || !joined.latest.empty();
    if (has_run) runs_.push_back(run_with(suffix, std::move(joined.latest)));
    for (const auto& [key, records] : joined.superseded)
      add_superseded((has_run ? runs_.back() : runs_.front()).superseded, key, records);
    for (std::size_t training = 0; training < joined.earlier.size(); ++training)
      runs_.push_back(run_with(fmt::format("{}/[earlier {}]", suffix, training + 1),
                               std::move(joined.earlier[training])));
  }
  CHECK(!runs_.empty());
  runs_.front().start_time = start_time;
  if (reported) add_reported(*reported, runs_);
  for (const Run& run : runs_) {
    for (const auto& [key, records] : run.superseded)
      superseded_ += static_cast<std::int64_t>(size_of(records));
  }
}

}  // namespace tbhub::agent::data
