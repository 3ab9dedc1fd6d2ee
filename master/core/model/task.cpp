#include "master/core/model/task.hpp"

#include <array>

#include "common/base/error.hpp"

namespace tbhub::master {
namespace {

constexpr std::array<std::string_view, 6> kAllocationStates{"QUEUED",  "PULLING",     "STARTING",
                                                            "RUNNING", "TERMINATING", "TERMINATED"};
constexpr std::array<std::string_view, 10> kReasons{
    "",           "idle",  "killed",    "failed",  "out_of_memory",
    "agent_lost", "moved", "restarted", "expired", "completed"};

template <class Enum, class Names>
Enum parse(const Names& names, std::string_view name) {
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) throw Error(Code::Internal, "unknown state or reason {}", quote(name));
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

std::string_view to_string(AllocationState state) {
  return kAllocationStates.at(static_cast<std::size_t>(state));
}
std::string_view to_string(ExitReason reason) { return kReasons.at(static_cast<std::size_t>(reason)); }
AllocationState parse_allocation_state(std::string_view name) {
  return parse<AllocationState>(kAllocationStates, name);
}
ExitReason parse_exit_reason(std::string_view name) { return parse<ExitReason>(kReasons, name); }

std::string task_of(std::string_view allocation_id) {
  return std::string(allocation_id.substr(0, allocation_id.find('.')));
}

}  // namespace tbhub::master
