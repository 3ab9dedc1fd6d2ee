#include "agent/index/query/resumes.hpp"

#include <algorithm>
#include <functional>
#include <ranges>
#include <set>
#include <utility>

#include "common/base/check.hpp"

namespace tbhub::agent::data {
namespace {

/// A shorter series that a later file repeats is a result, such as a test's, and not a training of its own.
constexpr std::size_t kMinTrainingPoints = 5;

/// These records are written once, at step 0 whatever the run's step, and often before a restart.
bool describes_run(const Series& series) {
  const std::string_view plugin = series.metadata->plugin;
  return !series.metadata->arguments.empty() || plugin == "hparams" || plugin == "graphs" ||
         plugin == "graph_keras_model" || plugin == "custom_scalars";
}

void split_at(const Slice& slice, std::int64_t step, Slices& below, Slices& rest) {
  const auto is_below = [&](std::size_t i) { return slice.chunk->steps[i] < step; };
  if (!slice.chunk->is_rising) {
    append_if(below, slice, is_below);
    return append_if(rest, slice, std::not_fn(is_below));
  }
  const auto indices = std::views::iota(slice.begin, slice.end);
  const std::size_t middle =
      slice.begin +
      static_cast<std::size_t>(std::ranges::partition_point(indices, is_below) - indices.begin());
  append_slice(below, {slice.file, slice.chunk, slice.begin, middle});
  append_slice(rest, {slice.file, slice.chunk, middle, slice.end});
}

class Joiner {
 public:
  void add(const FileSeries& file_series) {
    ++section_;
    end_times_[file_series.file] = file_series.end_time;
    for (const auto& entry : file_series.entries) {
      if (const auto* restart = std::get_if<Restart>(&entry)) {
        apply(*restart, file_series.file);
      } else {
        add(std::get<Series>(entry), file_series.file);
      }
    }
  }

  Joined finish() {
    for (auto& [key, curve] : curves_) {
      if (!curve.series.slices.empty()) joined_.latest.push_back(std::move(curve.series));
    }
    // Series that began together stay together, and a training continues until one of its series appears
    // again.
    std::set<SeriesKey> keys;
    for (auto& [section, begun] : replaced_) {
      if (const auto described = descriptions_.extract(begun.front().slices.front().file->whole()))
        std::ranges::copy(described.mapped(), std::back_inserter(begun));
      const auto is_repeated = [&keys](const Series& series) { return keys.contains(series.key()); };
      if (keys.empty() || std::ranges::any_of(begun, is_repeated)) {
        joined_.earlier.emplace_back();
        keys.clear();
      }
      for (Series& series : begun) {
        keys.insert(series.key());
        joined_.earlier.back().push_back(std::move(series));
      }
    }
    for (std::vector<Series>& training : joined_.earlier) std::ranges::sort(training, {}, &Series::key);
    for (const auto& [file, unclaimed] : descriptions_) {
      for (const Series& series : unclaimed) add_superseded(joined_.superseded, series.key(), series.slices);
    }
    return std::move(joined_);
  }

 private:
  struct Curve {
    Series series;
    /// For each slice, the highest step up to its end.
    std::vector<std::int64_t> highest;
    /// The section in which the curve began.
    std::size_t section = 0;
    const EventFile* last_file = nullptr;

    void extend(const Slices& slices) {
      for (const Slice& slice : slices) {
        highest.push_back(highest.empty() ? slice.max_step() : std::max(highest.back(), slice.max_step()));
        series.slices.push_back(slice);
      }
    }
  };

  void apply(const Restart& restart, const EventFile* file) {
    ++section_;
    for (auto& [key, curve] : curves_) {
      if (describes_run(curve.series)) continue;
      // A file that is written after the restart belongs to a process that runs beside this one.
      cut(curve, restart.step,
          [&](const EventFile* other) { return other == file || end_times_.at(other) <= restart.time; });
    }
  }

  void add(const Series& records, const EventFile* file) {
    Curve& curve = curves_[records.key()];
    const Slice& first = records.slices.front();
    if (std::exchange(curve.last_file, file) != file)
      cut(curve, first.chunk->steps[first.begin], [](const EventFile* /*other*/) { return true; });
    if (curve.series.slices.empty())
      curve = {.series = {records.tag, records.metadata}, .section = section_, .last_file = file};
    curve.extend(records.slices);
  }

  /// Removes the records from `step` on, in the files for which `applies_to` holds.
  template <class Applies>
  void cut(Curve& curve, std::int64_t step, const Applies& applies_to) {
    Slices& slices = curve.series.slices;
    CHECK(curve.highest.size() == slices.size());
    const auto untouched =
        static_cast<std::size_t>(std::ranges::lower_bound(curve.highest, step) - curve.highest.begin());
    Slices kept;
    Slices removed;
    for (const Slice& slice : std::span(slices).subspan(untouched))
      applies_to(slice.file->whole()) ? split_at(slice, step, kept, removed) : kept.push_back(slice);
    if (untouched == 0 && kept.empty() && size_of(removed) >= kMinTrainingPoints) {
      replaced_[curve.section].push_back(curve.series);
    } else if (untouched == 0 && kept.empty() && !removed.empty() && describes_run(curve.series)) {
      descriptions_[slices.front().file->whole()].push_back(curve.series);
    } else if (!removed.empty()) {
      add_superseded(joined_.superseded, curve.series.key(), removed);
    }
    slices.resize(untouched);
    curve.highest.resize(untouched);
    curve.extend(kept);
  }

  std::map<SeriesKey, Curve> curves_;
  std::map<const EventFile*, double> end_times_;
  /// Each file and each restart begins a new section.
  std::size_t section_ = 0;
  /// The series that were replaced whole, keyed by the section in which they began.
  std::map<std::size_t, std::vector<Series>> replaced_;
  /// The hyperparameters and graphs that later ones have replaced. They go with their file's training, if
  /// that was replaced too.
  std::map<const EventFile*, std::vector<Series>> descriptions_;
  Joined joined_;
};

}  // namespace

Joined join_files(const std::vector<const FileSeries*>& files) {
  Joiner joiner;
  for (const FileSeries* file : files) joiner.add(*file);
  return joiner.finish();
}

}  // namespace tbhub::agent::data
