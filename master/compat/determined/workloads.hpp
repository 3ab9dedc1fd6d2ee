#pragma once

#include <memory>

#include "common/base/mutex.hpp"
#include "master/experiments/metric_table.hpp"
#include "master/experiments/model/experiment.hpp"

namespace tbhub::master {

/// Determined's word for what a trial reported at one step, either for training or for validation.
struct Workload {
  std::int64_t step = 0;
  bool is_validation = false;

  auto operator<=>(const Workload&) const = default;
};

/// `det` reads a trial's workloads in pages of a few hundred. Finding them takes all of the trial's points,
/// so the lists of the last few trials are kept from one page to the next.
class WorkloadCache {
 public:
  using List = std::shared_ptr<const std::vector<Workload>>;

  /// Returns the workloads in order of step. The first page always gets a new list. Blocks.
  List of(MetricTable& metrics, const Trial& trial, bool is_first_page);
  void forget(int trial_id);

 private:
  struct Entry {
    int trial_id = 0;
    List list;
    Time found_at;
  };

  Mutex mutex_;
  /// The oldest comes first.
  std::vector<Entry> entries_ GUARDED_BY(mutex_);
};

}  // namespace tbhub::master
