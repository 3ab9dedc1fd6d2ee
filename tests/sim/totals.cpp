#include "tests/sim/totals.hpp"

#include <numeric>

#include "tests/sim/world.hpp"

namespace tbhub::sim {

std::string Totals::summary() const {
  const auto sum = [](const auto& counts) { return std::reduce(counts.begin(), counts.end()); };
  return fmt::format(
      "{} events, {} commands of ranks, {} gangs that succeeded, {} culls, {} reopened gateways, {} refusals "
      "by a quota, {} crashes right after an action",
      sum(events), commands, succeeded_gangs, culls, reopened, quota_refusals, sum(crashes_after));
}

void Totals::require_coverage() const {
  for (std::size_t index = 0; index < events.size(); ++index)
    require(events.at(index) > 0, "the scheduler has accepted each type of event", std::to_string(index));
  for (std::size_t index = 0; index < crashes_after.size(); ++index)
    require(crashes_after.at(index) > 0, "an agent has died after each action", std::to_string(index));
  require(std::min({succeeded_gangs, culls, reopened, quota_refusals}) > 0, "no count is zero", summary());
}

}  // namespace tbhub::sim
