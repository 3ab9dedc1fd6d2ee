#include "master/core/model/task.hpp"

#include <array>

namespace tbhub::master {
namespace {

constexpr std::array<std::string_view, 6> kAllocationStates{"QUEUED",  "PULLING",     "STARTING",
                                                            "RUNNING", "TERMINATING", "TERMINATED"};
constexpr std::array<std::string_view, 10> kReasons{
    "",           "idle",  "killed",    "failed",  "out_of_memory",
    "agent_lost", "moved", "restarted", "expired", "completed"};

}  // namespace

std::string_view to_string(AllocationState state) {
  return kAllocationStates.at(static_cast<std::size_t>(state));
}
std::string_view to_string(ExitReason reason) { return kReasons.at(static_cast<std::size_t>(reason)); }

void from_string(std::string_view name, AllocationState& state) {
  state = enum_named<AllocationState>(kAllocationStates, name);
}

void from_string(std::string_view name, ExitReason& reason) {
  reason = enum_named<ExitReason>(kReasons, name);
}

std::string task_of(std::string_view allocation_id) {
  return std::string(allocation_id.substr(0, allocation_id.find('.')));
}

}  // namespace tbhub::master
