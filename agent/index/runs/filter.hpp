#pragma once

#include <functional>

#include "agent/index/runs/columns.hpp"

namespace tbhub::agent::data {

struct RunFilter {
  std::function<bool(const RunRow&)> matches;
  /// The columns that the filter reads.
  TableColumns columns;
};

/// Reads a filter such as `lr < 0.01 and not (optimizer = sgd or max(val/acc) <= 0.9)`. An empty one matches
/// every run. Throws an error that says at which character it fails.
RunFilter parse_filter(const RunTable& table, std::string_view text);

}  // namespace tbhub::agent::data
