#pragma once

#include "common/protocol/feed.hpp"
#include "master/experiments/model/experiment.hpp"
#include "master/http/call.hpp"

namespace tbhub::master {

/// For whom an experiment's trials are read.
struct LogsViewers {
  int owner_id = 0;
  /// Others than that user see what is read.
  bool has_others = false;
};

/// Tells an agent where a trial's event files lie, and with which rights to read them. The update has no
/// records. `experiment_path` is the experiment's folder.
protocol::TrialUpdate describe_logs(const CallContext& context, const Trial& trial,
                                    const std::string& experiment_path, LogsViewers viewers);

}  // namespace tbhub::master
