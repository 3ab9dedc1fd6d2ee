// What follows for boards and jobs when an experiment is renamed, or loses trials.

#include "master/core/scheduler/board_identity.hpp"
#include "master/core/scheduler/board_lifecycle.hpp"
#include "master/core/scheduler/board_order.hpp"
#include "master/core/scheduler/board_placement.hpp"
#include "master/core/scheduler/handlers.hpp"

namespace tbhub::master::scheduler {
namespace {

/// The new sources must have no path that the board lacked, so that the board can stay on its agent.
void revise_sources(Step& step, Board& board, std::vector<Source> sources, std::string_view why) {
  replace_sources(step, board, std::move(sources));
  step.log(board, protocol::LogLevel::Info, why);
  end_handover(step, board);
  const Allocation& allocation = board.current();
  if (allocation.active() && allocation.holds_slot()) {
    send_order(step, board, allocation);
  } else if (allocation.state == AllocationState::Queued && allocation.not_before <= step.now) {
    step.enqueue(position_of(board));
  }
}

}  // namespace

void handle(Step& step, const event::RenameExperiment& rename) {
  for (auto& [id, job] : step.state.jobs) {
    if (job.spec->experiment_id != rename.experiment_id || job.spec->experiment_name == rename.name) continue;
    const auto spec = std::make_shared<JobSpec>(*job.spec);
    spec->experiment_name = rename.name;
    job.spec = spec;
    step.outcome.changed_tasks.insert(id);
  }
  for (auto& [id, board] : step.state.boards) {
    const auto shown = std::ranges::find(board.sources, rename.experiment_id, &Source::experiment_id);
    if (shown == board.sources.end() ||
        std::ranges::count(board.sources, rename.source_name, &Source::name) > 0)
      continue;
    // An owner who may no longer see the experiment must not learn its new name.
    const UserPtr owner = step.state.organisation->user(board.owner_id);
    const bool is_in_its_workspace =
        board.workspace_id != kDefaultWorkspaceId && board.workspace_id == shown->ownership.workspace_id;
    if (!is_in_its_workspace && (!owner || role_on(*owner, shown->ownership) == Role::None)) continue;
    std::vector<Source> sources = board.sources;
    std::ranges::find(sources, rename.experiment_id, &Source::experiment_id)->name = rename.source_name;
    revise_sources(step, board, std::move(sources),
                   fmt::format("Experiment {} has been renamed", rename.experiment_id));
  }
}

void handle(Step& step, const event::DeleteTrials& deletion) {
  event::DeleteJobs jobs;
  for (const auto& [id, job] : step.state.jobs) {
    if (deletion.covers(job)) jobs.job_ids.push_back(id);
  }
  handle(step, jobs);

  const auto is_affected = [&deletion](const Source& source) {
    return source.experiment_id == deletion.experiment_id &&
           (deletion.trial_ids.empty() ||
            std::ranges::find_first_of(source.trial_ids, deletion.trial_ids) != source.trial_ids.end());
  };
  Strings emptied;
  for (auto& [id, board] : step.state.boards) {
    if (std::ranges::none_of(board.sources, is_affected)) continue;
    std::vector<Source> sources = without_trials(board.sources, deletion.experiment_id, deletion.trial_ids);
    if (sources.empty()) {
      emptied.push_back(id);
    } else {
      revise_sources(step, board, std::move(sources),
                     fmt::format("{} {} has been deleted",
                                 deletion.trial_ids.empty() ? "Experiment" : "A trial of experiment",
                                 deletion.experiment_id));
    }
  }
  for (const std::string& id : emptied) handle(step, event::Delete{id});
}

}  // namespace tbhub::master::scheduler
