#pragma once

#include <set>

#include "agent/index/runs/overview.hpp"

namespace tbhub::agent::data {

using RunsByName = std::map<std::string, const Run*, std::less<>>;

struct RunRow {
  std::string_view name;
  const Run* run = nullptr;
  const RunOverview* overview = nullptr;
  /// The run's own. Without any, it has those of the one run directly under it that has some, which is where
  /// PyTorch writes them, or else those of the nearest run above it, which is where Keras does.
  const events::Hyperparameters* hparams = nullptr;
};
using RunRows = std::vector<const RunRow*>;

/// Whether the folder holds one phase of a training, as `validation` does. `train_lr0.1` would be a whole
/// one.
bool is_phase_folder(std::string_view name);

/// A board's runs, and the names that a query can use.
struct RunTable {
  explicit RunTable(const RunsByName& runs);

  /// The rows are in the order of their names, with digits compared as numbers.
  std::vector<RunRow> rows;
  std::set<std::string_view> tags;
  /// The tags again, the most prominent first.
  std::vector<std::string_view> tags_by_prominence;
  /// Says of each hyperparameter whether the runs that have any differ in it.
  std::map<std::string_view, bool> hparams;
};

}  // namespace tbhub::agent::data
