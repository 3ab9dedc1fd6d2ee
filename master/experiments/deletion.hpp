#pragma once

#include "master/cluster/refresher.hpp"
#include "master/core/control/control.hpp"
#include "master/experiments/experiment_tables.hpp"
#include "master/http/call.hpp"

namespace tbhub::master {

/// Deletes experiments and trials, with their reported metrics, their jobs, and the boards that show nothing
/// else. No file is touched. Both calls are refused while one of the trials' jobs or scripts is running.
struct Deletion {
  Control& control;
  ConnectionPool& database;
  Refresher& refresher;
  const Call& call;

  struct Result {
    /// The names of the deleted boards that the caller could see.
    Strings boards;
    /// The folders and prefixes that may still hold files.
    Strings kept_paths;
  };
  /// The caller must own the experiment, or be an admin of its workspace.
  Result of_experiment(const Experiment& experiment) const;
  Result of_trial(const Trial& trial) const;
};

}  // namespace tbhub::master
