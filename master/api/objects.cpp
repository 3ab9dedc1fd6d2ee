#include "master/api/objects.hpp"
#include "master/api/config_objects.hpp"

#include <nlohmann/json.hpp>

#include "master/config/access.hpp"
#include "master/core/model/launch.hpp"

namespace tbhub::master::api {
namespace {

std::string state_name(AllocationState state) { return fmt::format("STATE_{}", to_string(state)); }

/// A sleeping board has not ended: `det` would refuse to open it.
Json end_time(const Board& board, const Policy& policy) {
  return policy.is_asleep(board) ? Json() : time_or_null(board.ended_at);
}

/// In Determined's words, where it has them.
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

std::string workspace_name(const Call& call, int id) {
  const OrganisationPtr organisation = call.master.accounts.organisation();
  const Workspace* workspace = organisation->workspace(id);
  return workspace == nullptr ? "" : workspace->name;
}

}  // namespace

Json time_or_null(const std::optional<Time>& time) { return time ? Json(format_time(*time)) : Json(); }

Json user_object(const User& user, const User& reader) {
  Json object{{"id", user.id},         {"username", user.name}, {"displayName", user.display_name},
              {"remote", user.remote}, {"admin", user.admin},   {"active", user.active}};
  if (!reader.admin && reader.id != user.id) return object;
  object["quota"] = quota_object(user.quota);
  const protocol::UnixAccount& account = user.account;
  if (!account.user.empty()) object["agentUserGroup"]["agentUser"] = account.user;
  if (!account.group.empty()) object["agentUserGroup"]["agentGroup"] = account.group;
  if (account.uid >= 0) object["agentUserGroup"]["agentUid"] = account.uid;
  if (account.gid >= 0) object["agentUserGroup"]["agentGid"] = account.gid;
  return object;
}

Json quota_object(const Quota& quota) {
  return {{"boards", quota.boards ? Json(*quota.boards) : Json()},
          {"memory", quota.memory ? Json(*quota.memory) : Json()}};
}

Quota read_quota(const Setting& object) {
  object.allow_keys({"boards", "memory"});
  return master::read_quota(object["boards"], object["memory"]);
}

Json source_object(const Source& source) {
  Json object{{"name", source.name}, {"uri", source.full_uri()}};
  if (!source.glob.empty()) object["glob"] = true;
  if (!source.include.empty()) object["include"] = source.include;
  if (!source.exclude.empty()) object["exclude"] = source.exclude;
  return object;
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

Json job_object(const Call& call, const Job& job) {
  const JobSpec& spec = *job.spec;
  Json ranks = Json::array();
  for (const Allocation& rank : job.allocations) {
    const Replicas& size = spec.replicas_of(rank_of(rank));
    ranks.push_back({{"rank", rank_of(rank)},
                     {"state", state_name(rank.state)},
                     {"agentId", rank.agent_id},
                     {"cpus", size.cpus},
                     {"memory", size.memory_bytes},
                     {"gpus", size.gpus},
                     {"gpuIds", rank.gpus},
                     {"exitReason", to_string(rank.exit_reason)}});
  }
  const Replicas& first = spec.replicas_of(0);
  Strings command = first.module.empty() ? first.command : Strings{"python3", "-m", first.module};
  command.insert(command.end(), first.arguments.begin(), first.arguments.end());
  return {
      {"id", job.id},
      {"name", job.name},
      {"state", fmt::format("STATE_{}", to_string(job.state()))},
      {"username", job.owner_name},
      {"userId", job.owner_id},
      {"workspaceId", job.workspace_id},
      {"workspaceName", workspace_name(call, job.workspace_id)},
      {"role", to_string(role_on(call.user(), job.ownership()))},
      {"experimentId", spec.experiment_id},
      {"experimentName", spec.experiment_name},
      {"trialId", spec.trial_id},
      {"tensorboardUrl", fmt::format("{}/experiments/{}/tensorboard", call.base_url(), spec.experiment_id)},
      {"params", Json::parse(spec.params)},
      {"command", command},
      {"image", first.image.empty() ? call.policy().defaults.image : first.image},
      {"environment", without_secrets(first.environment)},
      {"workDir", spec.work_dir},
      {"mounts", spec.mounts},
      {"output", spec.output.uri()},
      {"logs", spec.logs.uri()},
      {"serviceAccount", spec.service_account},
      {"resourcePool", spec.pool},
      {"priority", spec.priority},
      {"timeout", spec.timeout / 1s},
      {"ranks", ranks},
      {"monitored", job.is_monitored},
      {"submitTime", format_time(job.created_at)},
      {"startTime", time_or_null(job.started_at())},
      {"endTime", time_or_null(job.ended_at)},
      {"waitReason", job.wait_reason},
      {"exitCode", job.exit_code < 0 ? Json() : Json(job.exit_code)},
      {"exitReason", to_string(job.exit_reason)},
      {"exitMessage", job.exit_message}};
}

Json task_object(const Call& call, const Task& task, const std::vector<Allocation>& allocations) {
  const BoardPtr board = call.directory().board(task.id);
  Json list = Json::array();
  for (const Allocation& allocation : allocations) {
    list.push_back({{"taskId", task.id},
                    {"allocationId", allocation.id()},
                    {"state", state_name(allocation.state)},
                    {"slots", allocation.gpus.size()},
                    {"isReady", allocation.state == AllocationState::Running},
                    {"agentId", allocation.agent_id},
                    {"memoryLimit", allocation.memory_limit},
                    {"startTime", format_time(allocation.queued_at)},
                    {"readyTime", time_or_null(allocation.ready_at)},
                    {"endTime", time_or_null(allocation.ended_at)},
                    {"exitReason", to_string(allocation.exit_reason)},
                    {"exitMessage", allocation.exit_message}});
  }
  return {{"taskId", task.id},
          {"taskType", board ? "TASK_TYPE_TENSORBOARD" : "TASK_TYPE_TRIAL"},
          {"startTime", format_time(task.created_at)},
          {"endTime", board ? end_time(*board, call.policy()) : time_or_null(task.ended_at)},
          {"allocations", list}};
}

Json agent_object(const Call& call, const Agent& agent) {
  Json containers = Json::object();
  for (const std::string& id : agent.allocation_ids) {
    const BoardPtr board = call.directory().board(task_of(id));
    if (!board || call.caller.role_on(*board) == Role::None) continue;
    // Determined's containers have no TERMINATING state.
    const AllocationState state =
        board->current().id() == id ? board->current().state : AllocationState::Running;
    containers[id] = {
        {"id", id},
        {"state", state_name(std::clamp(state, AllocationState::Pulling, AllocationState::Running))}};
  }
  const protocol::AgentInfo& info = agent.info;
  return {{"id", agent.id},
          {"version", info.version},
          {"registeredTime", format_time(agent.registered_at)},
          {"enabled", agent.enabled},
          {"draining", agent.draining},
          {"resourcePools", Strings{info.pool}},
          {"addresses", Strings{info.gateway_host}},
          {"gatewayPort", info.gateway_port},
          {"gatewayTls", !info.gateway_fingerprint.empty()},
          {"clockOffset", static_cast<double>(info.clock_offset_us) / 1e6},
          {"slots", Json::object()},
          {"slotStats", {{"typeStats", Json::object()}, {"brandStats", Json::object()}}},
          {"containers", containers},
          {"connected", agent.connected},
          {"awaitsUpgrade", agent.awaits_upgrade()},
          {"runtime", info.runtime},
          {"boards", agent.allocation_ids.size()},
          {"maxBoards", call.policy().pool(info.pool).max_boards_per_agent},
          {"memory", info.memory_bytes},
          {"reservedMemory", agent.reserved_memory},
          {"jobs",
           {{"ranks", agent.rank_ids.size()},
            {"cpus", info.jobs.cpus},
            {"reservedCpus", static_cast<double>(agent.reserved_millicpus) / 1000},
            {"gpus", info.jobs.gpus.size()},
            {"reservedGpus", agent.reserved_gpus.size()},
            {"adminsOnly", !info.jobs.is_confining}}},
          {"sharedRoots", info.shared_roots},
          {"localRoots", info.local_roots}};
}

Json experiment_object(const Call& call, const Experiment& experiment) {
  return {{"id", experiment.id},
          {"name", experiment.name},
          {"description", experiment.description},
          {"labels", experiment.labels},
          {"externalExperimentId", experiment.external_id},
          {"username", experiment.owner_name},
          {"userId", experiment.owner_id},
          {"state", fmt::format("STATE_{}", to_string(experiment.state))},
          {"startTime", format_time(experiment.created_at)},
          {"endTime", time_or_null(experiment.ended_at)},
          {"progress", experiment.progress},
          {"numTrials", experiment.trial_count},
          {"tensorboardUrl", fmt::format("{}/experiments/{}/tensorboard", call.base_url(), experiment.id)},
          {"storageRoot", experiment.storage.root},
          {"archived", false},
          {"unmanaged", true},
          {"jobId", ""},
          {"resourcePool", ""},
          {"projectId", 1},
          {"projectOwnerId", 1},
          {"workspaceId", experiment.workspace_id},
          {"workspaceName", workspace_name(call, experiment.workspace_id)},
          {"role", to_string(role_on(call.user(), experiment.ownership()))},
          {"searcherType", "single"},
          {"config", experiment_config_object(experiment)},
          {"originalConfig", ""}};
}

Json trial_object(const Call& call, const Experiment& experiment, const Trial& trial) {
  const std::string& root = experiment.storage.root;
  const std::string folder =
      root.empty() ? "" : join_path(root, experiment_folder(call.master.cluster_id, experiment.id));
  Json latest = Json::object();
  for (const auto& [tag, series] : trial.series) {
    latest[tag.substr(kMetricPrefix.size())] = {{"step", series.last_step},
                                                {"value", number_json(series.last_value)}};
  }
  return {{"id", trial.id},
          {"experimentId", trial.experiment_id},
          {"taskId", trial.task_id},
          {"jobId", call.directory().job(trial.task_id) ? trial.task_id : ""},
          {"name", trial.name},
          {"labels", trial.labels},
          {"externalTrialId", trial.external_id},
          {"state", fmt::format("STATE_{}", to_string(trial.state))},
          {"startTime", format_time(trial.created_at)},
          {"endTime", time_or_null(trial.ended_at)},
          {"hparams", parse_json(trial.hparams)},
          {"restarts", std::max(trial.run_id - 1, 0)},
          {"totalBatchesProcessed",
           std::min<std::int64_t>(trial.steps_completed, std::numeric_limits<int>::max())},
          {"logs", trial_path(trial, folder, call.master.cluster_id)},
          {"latestMetrics", latest}};
}

}  // namespace tbhub::master::api
