#include "master/model/board.hpp"

#include <array>

#include "common/base/error.hpp"

namespace tbhub::master {
namespace {

constexpr std::array<std::string_view, 6> kStates{"QUEUED",  "PULLING",     "STARTING",
                                                  "RUNNING", "TERMINATING", "TERMINATED"};
constexpr std::array<std::string_view, 9> kReasons{
    "", "idle", "killed", "failed", "out_of_memory", "agent_lost", "moved", "restarted", "expired"};

template <class Enum, class Names>
Enum parse(const Names& names, std::string_view name) {
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) throw Error(Code::Internal, "unknown state or reason {}", quote(name));
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

std::string_view to_string(AllocationState state) { return kStates.at(static_cast<std::size_t>(state)); }
std::string_view to_string(ExitReason reason) { return kReasons.at(static_cast<std::size_t>(reason)); }
AllocationState parse_allocation_state(std::string_view name) {
  return parse<AllocationState>(kStates, name);
}
ExitReason parse_exit_reason(std::string_view name) { return parse<ExitReason>(kReasons, name); }

std::string task_of(std::string_view allocation_id) {
  return std::string(allocation_id.substr(0, allocation_id.find('.')));
}

const Allocation* Board::routed() const {
  const auto found = std::ranges::find_if(allocations, [](const Allocation& allocation) {
    return allocation.hands_over || allocation.state == AllocationState::Running;
  });
  return found == allocations.end() ? nullptr : &*found;
}

protocol::SourceStatus Board::status_of(const Source& source) const {
  const auto reported = std::ranges::find(source_statuses, source.name, &protocol::SourceStatus::name);
  if (reported != source_statuses.end()) return *reported;
  return {.message = current().state == AllocationState::Running ? "looking for event files"
                                                                 : "it is read once the board runs"};
}

std::string Board::description() const {
  if (!config.description.empty() || sources.empty()) return config.description;
  const Source& first = sources.front();
  std::string text = first.experiment_id == 0 ? first.full_uri() : "experiment " + first.name;
  if (first.trial_ids.size() == 1) text = fmt::format("trial {} of {}", first.trial_ids.front(), text);
  if (first.trial_ids.size() > 1) text = fmt::format("{} trials of {}", first.trial_ids.size(), text);
  return sources.size() == 1 ? text : fmt::format("{} and {} more", text, sources.size() - 1);
}

}  // namespace tbhub::master
