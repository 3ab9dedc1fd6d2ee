#include "master/core/control/milestones.hpp"

#include <array>

#include "common/metrics/metrics.hpp"

namespace tbhub::master {

void count(const std::vector<Milestone>& milestones) {
  const auto start = [](const char* kind) {
    return metrics::Histogram("board_start_seconds", "From the request for a board until it serves.",
                              {"kind", kind});
  };
  // The histograms are in the order of `Milestone::Kind`.
  static const std::array timings{
      metrics::Histogram("queue_wait_seconds", "How long boards waited for an agent."), start("launch"),
      start("wake"), start("restart")};
  static const metrics::Counter culls("culls_total", "Boards put to sleep as idle.");
  static const metrics::Counter failures("board_failures_total", "Boards that crashed or could not start.");
  for (const auto& [kind, taken] : milestones) {
    if (kind == Milestone::Kind::Culled) {
      culls.add();
    } else if (kind == Milestone::Kind::Failed) {
      failures.add();
    } else {
      timings.at(static_cast<std::size_t>(kind)).observe(taken);
    }
  }
}

}  // namespace tbhub::master
