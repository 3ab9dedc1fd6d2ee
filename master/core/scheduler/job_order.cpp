#include "master/core/scheduler/job_order.hpp"

#include <nlohmann/json.hpp>

#include "common/base/json.hpp"

namespace tbhub::master::scheduler {
namespace {

using RankStep = protocol::RunJob::Step;

/// PyTorch's ranks compile and load data in many threads and processes.
constexpr int kLeastProcesses = 8192;

RankStep step_of(const Job& job, const Allocation& rank) {
  if (!rank.active()) return RankStep::Stop;
  const auto is_prepared = [](const Allocation& one) { return one.state >= AllocationState::Starting; };
  return std::ranges::all_of(job.allocations, is_prepared) ? RankStep::Start : RankStep::Prepare;
}

/// Returns the job's IDs, and its parameters under tbhub's names and PAI's.
Strings identity_of(const Job& job) {
  const JobSpec& spec = *job.spec;
  Strings variables{
      "TBHUB_JOB_ID=" + job.id,
      "CLOUD_ML_JOB_ID=" + job.id,
      fmt::format("TBHUB_EXPERIMENT_ID={}", spec.experiment_id),
      fmt::format("TBHUB_TRIAL_ID={}", spec.trial_id),
      "TBHUB_PARAMS=" + spec.params,
      "PAI_HPS=" + spec.params,
      fmt::format("AIP_TENSORBOARD_RESOURCE_NAME={}/tensorboards/{}",
                  spec.vertex_parent.empty() ? "projects/tbhub/locations/us-central1" : spec.vertex_parent,
                  spec.experiment_id)};
  if (const std::vector<std::string_view> parent = split(spec.vertex_parent, '/'); parent.size() == 4)
    variables.insert(variables.end(), {fmt::format("CLOUD_ML_PROJECT_ID={}", parent[1]),
                                       fmt::format("CLOUD_ML_REGION={}", parent[3])});
  const Json params = Json::parse(spec.params);
  for (auto param = params.begin(); param != params.end(); ++param) {
    std::string name = upper(param.key());
    std::ranges::replace_if(name, [](char c) { return (c < 'A' || c > 'Z') && (c < '0' || c > '9'); }, '_');
    const std::string value = param->is_string() ? param->get<std::string>() : dump_json(*param);
    if (contains(value, '\0')) continue;
    for (const char* prefix : {"TBHUB_PARAM_", "PAI_HPS_"})
      variables.push_back(fmt::format("{}{}={}", prefix, name, value));
  }
  return variables;
}

std::vector<protocol::Peer> peers_of(const State& state, const Job& job, const Allocation& rank) {
  const auto info_of = [&state](const Allocation& one) {
    const auto found = state.agents.find(one.agent_id);
    return found == state.agents.end() ? nullptr : &found->second.info;
  };
  const protocol::AgentInfo* own = info_of(rank);
  const std::vector<int> groups = job.spec->groups_by_rank();
  std::vector<protocol::Peer> peers;
  for (const Allocation& other : job.allocations) {
    const protocol::AgentInfo* info = info_of(other);
    const bool is_near = info == own || info == nullptr || own == nullptr ||
                         (!info->jobs.network.empty() && info->jobs.network == own->jobs.network);
    peers.push_back({groups[peers.size()], is_near ? "" : info->gateway_host, other.port});
  }
  return peers;
}

Strings endpoints_of(const Policy& policy) {
  std::set<std::string> urls{policy.default_storage_store.endpoint};
  for (const protocol::Store& store : policy.stores) urls.insert(store.endpoint);
  for (const ServiceAccount& account : policy.jobs.service_accounts) {
    for (const protocol::Store& store : account.stores) urls.insert(store.endpoint);
  }
  urls.erase("");
  return {urls.begin(), urls.end()};
}

void add_stores(protocol::RankSpec& rank, const JobSpec& job, const Permissions& permissions) {
  for (protocol::Destination* place : {&rank.output, &rank.logs})
    place->store = permissions.store_for(job, place->uri());
  for (const std::string& uri : job.group_of(rank.rank).packages)
    rank.packages.push_back({uri, permissions.store_for(job, uri)});
  const ServiceAccount* account = permissions.service_account(job.service_account);
  const protocol::Store& store = rank.output.store;
  // The master's own credentials never reach a job, and a job cannot use its agent's cloud identity.
  rank.writes_to_store =
      account != nullptr && !rank.output.is_path() && store == rank.logs.store &&
      (store.anonymous || (!account->stores.empty() && !join(store.secrets(), "").empty()));
}

protocol::AllocationSpec container_of(const Job& job, const Allocation& rank, const Policy& policy,
                                      const Permissions& permissions) {
  const JobSpec& spec = *job.spec;
  const RankGroup& group = spec.group_of(rank_of(rank));
  const ContainerDefaults& defaults = policy.defaults;
  protocol::AllocationSpec container{.id = rank.id(),
                                     .task_id = job.id,
                                     .allowed_paths = permissions.reach(spec),
                                     .image = group.image.empty() ? defaults.image : group.image,
                                     .force_pull = defaults.force_pull,
                                     .environment = defaults.environment,
                                     .mounts = defaults.mounts,
                                     .memory_bytes = group.memory_bytes,
                                     .cpus = group.cpus,
                                     .max_processes = std::max(defaults.max_processes, kLeastProcesses),
                                     .pull_timeout_ms = defaults.pull_timeout / 1ms,
                                     .start_timeout_ms = defaults.start_timeout / 1ms,
                                     .account = permissions.account()};
  container.registry_login = defaults.login_for(container.image);
  container.writable_paths =
      policy.jobs.writes_anywhere ? container.allowed_paths : permissions.writable_paths();
  std::ranges::copy(group.environment, std::back_inserter(container.environment));
  std::ranges::move(identity_of(job), std::back_inserter(container.environment));
  for (const std::string& path : spec.mounts) container.mounts.push_back({path, path});
  // A job writes nothing but its output, so even the operator's own mounts are read-only.
  for (protocol::Mount& mount : container.mounts) mount.read_only = true;
  return container;
}

protocol::RunJob order_for(const State& state, const Job& job, const Allocation& rank) {
  const JobSpec& spec = *job.spec;
  const RankGroup& group = spec.group_of(rank_of(rank));
  const Permissions permissions(state.policy, state.organisation, job.ownership());
  protocol::RunJob order{.step = step_of(job, rank),
                         .container = container_of(job, rank, state.policy, permissions),
                         .rank = {.rank = rank_of(rank),
                                  .peers = peers_of(state, job, rank),
                                  .command = group.command,
                                  .arguments = group.arguments,
                                  .module = group.module,
                                  .work_dir = spec.work_dir,
                                  .gpus = rank.gpus,
                                  .output = {spec.output.root, spec.output.folder},
                                  .logs = {spec.logs.root, spec.logs.folder},
                                  .endpoints = endpoints_of(state.policy)},
                         .logs_received = rank.logs_received,
                         .is_monitored = job.is_monitored,
                         .submitted_at_us = to_micros(job.created_at)};
  if (!job.captures.empty() && job.captures.back().open_part(rank_of(rank)) != nullptr)
    order.capture = job.captures.back().order;
  try {
    add_stores(order.rank, spec, permissions);
  } catch (const Error&) {
    // The job's service account has gone. The agent will say that it cannot upload.
    order.rank.writes_to_store = false;
  }
  return order;
}

}  // namespace

void send_order(Step& step, const Job& job, const Allocation& rank) {
  step.send(rank.agent_id, order_for(step.state, job, rank));
}

}  // namespace tbhub::master::scheduler
