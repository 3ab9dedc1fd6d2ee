#include "master/cluster/path_locator.hpp"

#include "common/base/log.hpp"
#include "common/base/pause.hpp"
#include "common/base/thread.hpp"
#include "master/core/model/permissions.hpp"
#include "master/core/scheduler/board_fit.hpp"

namespace tbhub::master {
namespace {

using protocol::PathState;

constexpr Duration kLocateTimeout = 2s;
constexpr Duration kRecheckInterval = 2s;
/// The longer a board has waited for a path, the less often it is looked for.
constexpr Duration kMaxRecheckInterval = 30s;
constexpr int kAgePerInterval = 10;
/// Agents that share a path would all give the same answer. A second is asked in case the first one's mount
/// is broken.
constexpr int kAgentsAskedPerSharedPath = 2;

struct PathReport {
  AgentPtr agent;
  protocol::PathStatus status;
};

void combine_reports(const Source& source, const std::vector<PathReport>& reports, LocatedPaths& located) {
  const std::string& path = source.uri;
  Location& location = located.locations[path] = {};
  for (const auto& [agent, status] : reports) {
    if (status.state != PathState::Folder) continue;
    if (agent->shares(path)) {
      location.shared = true;
    } else {
      location.agents.push_back(agent->id);
    }
  }
  if (location.found() || reports.empty()) return;

  // A later state says more about the path than an earlier one.
  const auto& [agent, status] =
      *std::ranges::max_element(reports, {}, [](const PathReport& s) { return s.status.state; });
  // One member's bad trial must not keep the others from the experiment.
  const bool may_refuse = source.experiment_id == 0 || source.ownership.workspace_id == kDefaultWorkspaceId;
  if (may_refuse && status.state == PathState::Forbidden) {
    located.refusal = Error(Code::PermissionDenied, "{}", status.message);
  } else if (may_refuse && status.state == PathState::File) {
    located.refusal = Error(Code::InvalidArgument, "{}", status.message);
  } else if (status.state == PathState::Unreadable) {
    located.warnings.push_back(fmt::format("on agent {}, {}", agent->id, status.message));
  } else if (status.state != PathState::Missing || source.experiment_id == 0) {
    // An experiment may well have only stored metrics.
    located.warnings.push_back(status.message);
  }
}

}  // namespace

PathLocator::PathLocator(Links& links, Control& control, const LivePolicy& policy, const Accounts& accounts)
    : links_(links),
      control_(control),
      policy_(policy),
      accounts_(accounts),
      thread_(start_loop("the path locator", [this](const std::stop_token& stop) {
        while (pause(stop, kRecheckInterval)) recheck(stop);
      })) {}

std::map<std::string, Strings> PathLocator::questions_about(const PathQuery& query,
                                                            const std::vector<Source>& sources) const {
  std::map<std::string, Strings> questions;
  const std::vector<AgentPtr> agents = control_.directory().agents();
  for (const Source& source : sources) {
    if (!source.is_path()) continue;
    int asked = 0;
    for (const AgentPtr& agent : agents) {
      if (!agent->connected || !agent->is_candidate_for(query.pool, query.agent_id) ||
          !agent->covers(source.uri))
        continue;
      if (!agent->shares(source.uri) || ++asked <= kAgentsAskedPerSharedPath)
        questions[agent->id].push_back(source.uri);
    }
  }
  return questions;
}

LocatedPaths PathLocator::locate(const PathQuery& query) {
  const Permissions own(*policy_, accounts_.organisation(), query.ownership);
  std::map<std::pair<int, int>, std::vector<Source>> by_reader;
  for (const Source& source : query.sources)
    by_reader[{source.placed_by, source.ownership.workspace_id}].push_back(source);
  std::map<std::string, std::vector<PathReport>> reports;
  const Time deadline = now() + 2 * kLocateTimeout;
  for (const auto& [reader, sources] : by_reader) {
    const Permissions permissions = own.for_source(sources.front());
    const Strings reach = permissions.reach(sources, query.mounts);
    const std::map<std::string, Strings> questions = questions_about(query, sources);
    std::map<std::string, protocol::MasterMessage> messages;
    for (const auto& [agent_id, paths] : questions)
      messages[agent_id] = protocol::Stat{0, paths, reach, permissions.account()};
    for (const auto& [agent_id, answer] :
         links_.ask(std::move(messages), std::min(kLocateTimeout, deadline - now()))) {
      const AgentPtr agent = control_.directory().agent(agent_id);
      const Strings& paths = questions.at(agent_id);
      if (!agent || answer.paths.size() != paths.size()) continue;
      for (std::size_t i = 0; i < paths.size(); ++i) reports[paths[i]].push_back({agent, answer.paths[i]});
    }
  }
  LocatedPaths located;
  for (const Source& source : query.sources) combine_reports(source, reports[source.uri], located);
  return located;
}

void PathLocator::recheck(const std::stop_token& stop) {
  if (control_.leader_state().epoch() == 0) return;
  std::set<std::string> draining;
  for (const AgentPtr& agent : control_.directory().agents()) {
    if (agent->draining) draining.insert(agent->id);
  }
  std::erase_if(next_checks_, [time = now()](const auto& entry) { return entry.second <= time; });
  for (const BoardPtr& board : control_.directory().boards()) {
    const bool all_found = std::ranges::all_of(
        board->sources, [](const Source& source) { return !source.is_path() || source.location.found(); });
    const bool queued = board->current().state == AllocationState::Queued;
    const bool must_move = queued || draining.contains(board->current().agent_id);
    // A board whose agents have all gone, or are going, may find its paths on one that has come since.
    if (!board->current().active() || (all_found && !(must_move && lacks_agent(*board)))) continue;
    if (stop.stop_requested()) return;
    const Duration rest =
        std::min((now() - board->current().queued_at) / kAgePerInterval, kMaxRecheckInterval);
    if (!next_checks_.try_emplace(board->current().id(), now() + rest).second) continue;
    LocatedPaths located = locate(PathQuery::of(*board));
    const bool has_moved = std::ranges::any_of(board->sources, [&](const Source& source) {
      const Location& location = located.locations[source.uri];
      return location.found() && location != source.location;
    });
    try {
      if (has_moved) control_.post(event::Located{board->id, std::move(located.locations)});
    } catch (const Error& error) {
      log::debug("board {}: {}", board->id, error.what());  // The next round tries again.
    }
  }
}

bool PathLocator::lacks_agent(const Board& board) const {
  return std::ranges::none_of(control_.directory().agents(), [&board](const AgentPtr& agent) {
    return agent->connected && agent->enabled && scheduler::suits(*agent, board);
  });
}

}  // namespace tbhub::master
