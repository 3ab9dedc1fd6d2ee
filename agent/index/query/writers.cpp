#include "agent/index/query/writers.hpp"

#include <algorithm>

namespace tbhub::agent::data {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Removes a run of digits from the front, and returns it without leading zeros.
std::string_view take_digits(std::string_view& text) {
  std::string_view digits(text.begin(), std::ranges::find_if_not(text, is_digit));
  text.remove_prefix(digits.size());
  while (digits.starts_with('0')) digits.remove_prefix(1);
  return digits;
}

using Spans = std::map<SeriesKey, Span>;

Spans spans_of(const FileSeries& file_series) {
  Spans spans;
  for (const auto& entry : file_series.entries) {
    const auto* records = std::get_if<Series>(&entry);
    if (records == nullptr) continue;
    Span& span = spans[records->key()];
    for (const Slice& slice : records->slices) {
      const Chunk& chunk = *slice.chunk;
      if (slice.size() == chunk.count) span.add(chunk.span);
      for (std::size_t i = slice.begin; i < slice.end && slice.size() != chunk.count; ++i)
        span.add({chunk.steps[i], chunk.steps[i], chunk.time(i), chunk.time(i)});
    }
  }
  return spans;
}

/// What one writer's files cover.
class Coverage {
 public:
  [[nodiscard]] bool overlaps(const Spans& spans) const {
    return std::ranges::any_of(spans, [this](const auto& entry) {
      const auto known = by_series_.find(entry.first);
      if (known == by_series_.end()) return false;
      // Files mostly follow each other, and then the first comparison ends the loop.
      for (auto file = known->second.rbegin();
           file != known->second.rend() && file->so_far.overlaps(entry.second); ++file) {
        if (file->own.overlaps(entry.second)) return true;
      }
      return false;
    });
  }

  void add(const Spans& spans) {
    for (const auto& [key, span] : spans) {
      std::vector<Covered>& files = by_series_[key];
      Span so_far = files.empty() ? Span() : files.back().so_far;
      so_far.add(span);
      files.push_back({span, so_far});
    }
  }

 private:
  struct Covered {
    Span own;
    /// The span of this file together with the files before it.
    Span so_far;
  };
  std::map<SeriesKey, std::vector<Covered>> by_series_;
};

}  // namespace

bool comes_before(std::string_view a, std::string_view b) {
  std::string_view x = a;
  std::string_view y = b;
  while (!x.empty() && !y.empty()) {
    if (is_digit(x[0]) && is_digit(y[0])) {
      const std::string_view m = take_digits(x);
      const std::string_view n = take_digits(y);
      if (m != n) return std::pair(m.size(), m) < std::pair(n.size(), n);
    } else if (x[0] != y[0]) {
      return x.substr(0, 1) < y.substr(0, 1);
    } else {
      x.remove_prefix(1);
      y.remove_prefix(1);
    }
  }
  return x.empty() && y.empty() ? a < b : x.empty();
}

std::vector<std::vector<const FileSeries*>> group_by_writer(const std::vector<FileSeries>& files) {
  if (files.size() == 1) return {{&files.front()}};
  std::vector<std::vector<const FileSeries*>> writers(1);
  std::vector<Coverage> coverages(1);
  for (const FileSeries& file : files) {
    const Spans spans = spans_of(file);
    std::size_t writer = 0;
    while (writer < writers.size() && coverages[writer].overlaps(spans)) ++writer;
    if (writer == writers.size()) {
      writers.emplace_back();
      coverages.emplace_back();
    }
    writers[writer].push_back(&file);
    coverages[writer].add(spans);
  }
  return writers;
}

}  // namespace tbhub::agent::data
