#pragma once

#include "master/experiments/model/experiment.hpp"
#include "master/summaries/refresh.hpp"

namespace tbhub::master {

struct ImportRequest {
  /// An experiment without an ID is created when the first run has been found.
  Experiment experiment;
  /// The user may read this source.
  Source source;
  /// Opens a board on the source alone, which the import then has closed.
  OpenBoard open_board;
  std::function<void(const std::string& board_id)> close_board;
};

struct ImportResult {
  int experiment_id = 0;
  std::size_t added = 0;
  /// The runs that were trials already.
  std::size_t known = 0;
  Strings warnings;
};

/// Makes a trial of each run under the source, with its summary. Blocks, and throws if it finds no run.
ImportResult import_runs(const SummaryContext& context, const Call& call, const ImportRequest& request);

}  // namespace tbhub::master
