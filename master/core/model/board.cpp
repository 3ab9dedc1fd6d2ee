#include "master/core/model/board.hpp"

namespace tbhub::master {

std::vector<Source> without_trials(std::vector<Source> sources, int experiment_id,
                                   const std::vector<int>& trial_ids) {
  const auto source = std::ranges::find(sources, experiment_id, &Source::experiment_id);
  if (source == sources.end()) return sources;
  const bool lost_a_trial =
      std::erase_if(source->trial_ids, [&](int id) { return contains(trial_ids, id); }) > 0;
  // A source with no trials left would mean all trials.
  if (trial_ids.empty() || (lost_a_trial && source->trial_ids.empty())) sources.erase(source);
  return sources;
}

void Board::require_complete() const {
  if (!is_incomplete()) return;
  throw Error(
      Code::FailedPrecondition,
      "the snapshot {} is not complete; `tbhub uploads` says whether it is still being copied, or has failed",
      quote(name));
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

const protocol::SourceStatus* Board::stalest() const {
  const protocol::SourceStatus* found = nullptr;
  if (routed() == nullptr) return found;
  for (const protocol::SourceStatus& status : source_statuses) {
    if (status.stale_since_us != 0 && (found == nullptr || status.stale_since_us < found->stale_since_us))
      found = &status;
  }
  return found;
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
