#include "agent/index/query/reported.hpp"

#include <algorithm>
#include <utility>

#include "common/protocol/feed.hpp"

namespace tbhub::agent::data {
namespace {

struct Record {
  std::int64_t step = 0;
  const Slice* slice = nullptr;
  std::size_t index = 0;

  [[nodiscard]] double value() const { return slice->chunk->value(index); }
};
using Records = std::vector<Record>;

/// Sorts the records by step, and keeps their order within a step.
Records sorted_records(const Slices& slices) {
  Records records;
  records.reserve(size_of(slices));
  for (const Slice& slice : slices) {
    for (std::size_t i = slice.begin; i < slice.end; ++i)
      records.push_back({slice.chunk->steps[i], &slice, i});
  }
  if (!std::ranges::is_sorted(records, {}, &Record::step))
    std::ranges::stable_sort(records, {}, &Record::step);
  return records;
}

void append_record(Slices& slices, const Record& record) {
  append_slice(slices, {record.slice->file, record.slice->chunk, record.index, record.index + 1});
}

bool all_rise(const Slices& slices) {
  const auto goes_back = [](const Slice& a, const Slice& b) {
    return a.max_step() >= b.chunk->steps[b.begin];
  };
  return std::ranges::all_of(slices, [](const Slice& slice) { return slice.chunk->is_rising; }) &&
         std::ranges::adjacent_find(slices, goes_back) == slices.end();
}

Slices last_of_each_step(const Slices& slices) {
  if (all_rise(slices)) return slices;
  const Records records = sorted_records(slices);
  Slices kept;
  for (std::size_t i = 0; i < records.size(); ++i) {
    if (i + 1 == records.size() || records[i + 1].step != records[i].step) append_record(kept, records[i]);
  }
  return kept;
}

const Record* find_step(const Records& records, std::int64_t step) {
  const auto found = std::ranges::lower_bound(records, step, {}, &Record::step);
  return found != records.end() && found->step == step ? &*found : nullptr;
}

/// A report has a double, and the SDK writes it to files as a float.
std::uint32_t bits_as_written(double value) {
  return std::bit_cast<std::uint32_t>(static_cast<float>(value));
}

class Reports {
 public:
  explicit Reports(const FileSeries& reported) {
    for (const auto& entry : reported.entries) {
      if (const auto* restart = std::get_if<Restart>(&entry)) {
        resumes_.push_back(*restart);
        continue;
      }
      const auto& records = std::get<Series>(entry);
      const auto [known, is_new] = series_.try_emplace(records.key(), records);
      if (!is_new) std::ranges::copy(records.slices, std::back_inserter(known->second.slices));
    }
    for (auto& [key, series] : series_) series.slices = last_of_each_step(series.slices);
  }

  /// Removes from a series of the trial's files the points that the reports show too, or that a resume went
  /// back over. Returns the latter.
  Slices remove_duplicates(Series& written, bool is_first_run) const {
    if (written.metadata->data_class != DataClass::Scalar ||
        !written.tag.starts_with(protocol::kMetricPrefix))
      return {};
    Records same_tag;
    std::vector<Records> related;
    for (const auto& [key, series] : series_) {
      if (key.data_class != DataClass::Scalar || !protocol::may_be_written_as(key.tag, written.tag)) continue;
      (is_first_run && key == written.key() ? same_tag : related.emplace_back()) =
          sorted_records(series.slices);
    }
    if (same_tag.empty() && related.empty() && resumes_.empty()) return {};

    Slices superseded;
    Slices kept;
    for (const Slice& slice : written.slices) {
      append_if(kept, slice, [&, &chunk = *slice.chunk](std::size_t i) {
        const std::int64_t step = chunk.steps[i];
        const auto has_duplicate = [&](const Records& records) {
          const Record* duplicate = find_step(records, step);
          return duplicate != nullptr &&
                 bits_as_written(duplicate->value()) == bits_as_written(chunk.value(i));
        };
        if (find_step(same_tag, step) != nullptr || std::ranges::any_of(related, has_duplicate)) return false;
        const auto goes_back_over = [&](const Restart& resume) {
          return resume.step <= step && chunk.time(i) < resume.time;
        };
        const bool is_abandoned = is_first_run && std::ranges::any_of(resumes_, goes_back_over);
        if (is_abandoned) append_slice(superseded, {slice.file, slice.chunk, i, i + 1});
        return !is_abandoned;
      });
    }
    written.slices = std::move(kept);
    return superseded;
  }

  void merge_into(Run& run) {
    for (Series& written : run.series) {
      const auto reported = series_.extract(written.key());
      // A series that is not scalars, such as the trial's own hyperparameters, stays as it is.
      if (!reported || written.metadata->data_class != DataClass::Scalar) continue;
      Slices both = reported.mapped().slices;
      std::ranges::copy(std::exchange(written.slices, {}), std::back_inserter(both));
      for (const Record& record : sorted_records(both)) append_record(written.slices, record);
    }
    for (auto& [key, series] : series_) run.series.push_back(std::move(series));
    std::ranges::sort(run.series, {}, &Series::key);
  }

 private:
  std::map<SeriesKey, Series> series_;
  std::vector<Restart> resumes_;
};

}  // namespace

void add_reported(const FileSeries& reported, std::vector<Run>& runs) {
  Reports reports(reported);
  for (Run& run : runs) {
    for (Series& series : run.series)
      add_superseded(run.superseded, series.key(), reports.remove_duplicates(series, &run == &runs.front()));
    std::erase_if(run.series, [](const Series& series) { return series.slices.empty(); });
  }
  reports.merge_into(runs.front());
  std::erase_if(runs, [](const Run& run) {
    return run.series.empty() && run.superseded.empty() && !run.suffix.empty();
  });
}

}  // namespace tbhub::agent::data
