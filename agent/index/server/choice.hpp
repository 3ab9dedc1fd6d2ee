#pragma once

#include "agent/index/runs/filter.hpp"
#include "common/http/url.hpp"

/// Reads the parameters by which a request chooses runs and tags.
namespace tbhub::agent::data {

/// Names and globs. A pattern that is a known name stands for that name alone, whatever characters it has.
class NamePatterns {
 public:
  /// Throws if a pattern matches nothing, unless `kind`, which the error would name, is empty.
  NamePatterns(const Strings& patterns, const std::vector<std::string_view>& known, std::string_view kind);

  [[nodiscard]] bool is_empty() const { return is_empty_; }
  [[nodiscard]] bool match(std::string_view name) const { return matched_.contains(name); }

 private:
  bool is_empty_;
  std::set<std::string_view> matched_;
};

struct ChosenRuns {
  RunRows rows;
  /// The columns that the filter reads.
  TableColumns filtered_by;
};

/// A page may still name a run that has gone, and should show the others.
enum class UnknownRuns : std::uint8_t { Refused, Ignored };
/// Applies `run`, `skip` and `where`.
ChosenRuns choose_runs(const RunTable& table, const http::Query& query, UnknownRuns unknown);

/// Returns which of the choices a parameter has. The first is the default.
std::size_t read_choice(const http::Query& query, std::string_view name, const Strings& choices);

}  // namespace tbhub::agent::data
