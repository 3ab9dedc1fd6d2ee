#include "master/boards/views.hpp"

#include <nlohmann/json.hpp>

#include "master/http/replies.hpp"

namespace tbhub::master {
namespace {

/// Uses Determined's words, where it has any.
std::string exit_status(const Board& board) {
  if (!board.at_rest()) return "";
  return !is_failure(board.exit_reason) ? "allocation exited successfully"
                                        : board.exit_message.substr(0, board.exit_message.find('\n'));
}

std::optional<Time> sleep_time(const BoardView& board, const Policy& policy) {
  const Duration timeout = policy.idle_timeout(board);
  if (board.routed() == nullptr || timeout == 0s) return std::nullopt;
  return std::max({board.last_activity, board.watched_since, board.activity->load()}) + timeout;
}

Json reported_time(std::int64_t micros) {
  return micros == 0 ? Json() : Json(format_time(from_micros(micros)));
}

Json source_object(const Source& source) {
  Json object{{"name", source.name}, {"uri", source.full_uri()}};
  if (!source.glob.empty()) object["glob"] = true;
  if (!source.include.empty()) object["include"] = source.include;
  if (!source.exclude.empty()) object["exclude"] = source.exclude;
  return object;
}

}  // namespace

Json end_time(const Board& board, const Policy& policy) {
  return policy.is_asleep(board) ? Json() : time_or_null(board.ended_at);
}

Json source_statuses(const Board& board) {
  Json list = Json::array();
  for (const Source& source : board.sources) {
    const protocol::SourceStatus status = board.status_of(source);
    Json& object = list.emplace_back(source_object(source));
    object.update({{"state", to_string(status.state)},
                   {"message", status.message},
                   {"files", status.files},
                   {"bytes", status.bytes},
                   {"requests", status.requests},
                   {"superseded", status.superseded},
                   {"skipped", status.skipped},
                   {"lastSync", reported_time(status.synced_at_us)},
                   {"staleSince", reported_time(status.stale_since_us)}});
  }
  return list;
}

Json board_object(const Call& call, const BoardView& board) {
  const Allocation* routed = board.routed();
  const protocol::SourceStatus* stale = board.stalest();
  const std::string address = "/proxy/" + board.id + "/";
  Json sources = Json::array();
  std::vector<int> experiment_ids;
  std::vector<int> trial_ids;
  for (const Source& source : board.sources) {
    sources.push_back(source_object(source));
    if (source.experiment_id != 0) experiment_ids.push_back(source.experiment_id);
    trial_ids.insert(trial_ids.end(), source.trial_ids.begin(), source.trial_ids.end());
  }
  return {{"id", board.id},
          {"name", board.name},
          {"description", board.description()},
          {"hasOwnDescription", !board.config.description.empty()},
          {"state", state_name(routed == nullptr ? board.current().state : AllocationState::Running)},
          {"startTime", format_time(board.created_at)},
          {"endTime", end_time(board, call.policy())},
          {"username", board.owner_name},
          {"userId", board.owner_id},
          {"jobId", board.id},
          {"resourcePool", board.config.pool},
          {"workspaceId", board.workspace_id},
          {"workspaceName", workspace_name(call, board.workspace_id)},
          {"role", to_string(call.caller.role_on(board))},
          {"serviceAddress", address},
          {"url", call.base_url() + address},
          {"sources", sources},
          {"keeps", board.keeps_upload() ? Json(board.is_snapshot() ? "snapshot" : "upload") : Json()},
          {"experimentIds", experiment_ids},
          {"trialIds", trial_ids},
          {"agentId", (routed == nullptr ? board.current() : *routed).agent_id},
          {"lastActivity", format_time(std::max(board.last_activity, board.activity->load()))},
          {"sleepTime", time_or_null(sleep_time(board, call.policy()))},
          {"priority", board.config.priority},
          {"waitReason", board.wait_reason},
          {"staleSince", reported_time(stale == nullptr ? 0 : stale->stale_since_us)},
          {"staleReason", stale == nullptr ? "" : stale->message},
          {"asleep", call.policy().is_asleep(board)},
          {"exitStatus", exit_status(board)},
          {"exitReason", to_string(board.exit_reason)},
          {"exitMessage", board.exit_message}};
}

}  // namespace tbhub::master
