#include <nlohmann/json.hpp>

#include "master/api/handlers.hpp"
#include "master/api/lookup.hpp"
#include "master/api/objects.hpp"

namespace tbhub::master::api {
namespace {

constexpr std::size_t kMaxExternalIdBytes = 500;
constexpr Duration kDeleteLimit = 50s;

http::Response described(const Experiment& experiment) {
  const Json object = experiment_object(experiment);
  return reply({{"experiment", object}, {"config", object["config"]}});
}

http::Response add_experiment(const Call& call, const std::string& external_id) {
  const Setting body = call.body();
  body.allow_keys({"config", "unmanaged"},
                  {"activate", "modelDefinition", "parentId", "projectId", "template", "validateOnly"});
  if (!body["unmanaged"].boolean(true) || body["modelDefinition"].present()) {
    throw Error(Code::Unimplemented,
                "tbhub does not run experiments; run the script yourself, in detached mode (core_v2)");
  }
  if (external_id.size() > kMaxExternalIdBytes || printable(external_id) != external_id) {
    throw Error(Code::InvalidArgument, "an external ID takes up to {} printable bytes", kMaxExternalIdBytes);
  }
  const Setting config =
      body["config"].is_map() ? body["config"] : Setting::from_yaml(body["config"].text(), "config");
  Experiment experiment = read_experiment(config, call.policy());
  if (!experiment.storage.root.empty())
    call.policy().require_path(experiment.storage.root, "the checkpoint_storage");
  experiment.owner_id = call.user->id;
  experiment.external_id = external_id;
  return described(experiment_for(call, ExperimentStore(call.master.database).add(experiment)));
}

/// Every agent that may have a disk of its own under the root, or one of those that share it.
Strings agents_for(const Call& call, const std::string& root) {
  Strings ids;
  bool shared = false;
  for (const AgentPtr& agent : call.directory().agents()) {
    if (agent->connected && !root.starts_with('/')) return {agent->id};
    if (agent->connected && agent->covers(root) && (!agent->shares(root) || !std::exchange(shared, true)))
      ids.push_back(agent->id);
  }
  if (ids.empty())
    throw Error(Code::FailedPrecondition, "no connected agent sees {}, so nothing was deleted there",
                quote(root));
  return ids;
}

}  // namespace

http::Response create_experiment(const Call& call) { return add_experiment(call, ""); }

http::Response put_experiment(const Call& call) { return add_experiment(call, call.parameter); }

http::Response get_experiment(const Call& call) {
  return described(experiment_for(call, id_from(call.parameter, "experiment")));
}

http::Response list_experiments(const Call& call) {
  const http::Query query = call.query();
  const ExperimentFilter filter{.owner_id = call.user->admin ? 0 : call.user->id,
                                .owner_names = query.all("users"),
                                .labels = query.all("labels"),
                                .name = query.get("name")};
  Paged<Experiment> found;
  if (!query.flag("archived"))
    found = ExperimentStore(call.master.database)
                .experiments(filter, query.count("offset"), query.count("limit"));
  Json list = Json::array();
  for (const Experiment& experiment : found.rows) list.push_back(experiment_object(experiment));
  return reply({{"experiments", list}, {"pagination", Page(query, found.total).pagination()}});
}

http::Response list_trials(const Call& call) {
  const Experiment experiment = experiment_for(call, id_from(call.parameter, "experiment"));
  const http::Query query = call.query();
  const Paged<Trial> found = ExperimentStore(call.master.database)
                                 .trials_of(experiment.id, query.count("offset"), query.count("limit"));
  Json list = Json::array();
  for (const Trial& trial : found.rows) list.push_back(trial_object(call, experiment, trial));
  return reply({{"trials", list}, {"pagination", Page(query, found.total).pagination()}});
}

http::Response delete_event_files(const Call& call) {
  const Experiment experiment = experiment_for(call, id_from(call.parameter, "experiment"));
  const Time deadline = now() + kDeleteLimit;
  for (const std::string& root : ExperimentStore(call.master.database).storage_roots(experiment)) {
    call.policy().require_path(root, "the checkpoint_storage");
    // One after another, because several agents may see the same folder.
    for (const std::string& agent : agents_for(call, root)) {
      const std::optional<protocol::PathStatus> status = call.master.links.delete_folder(
          agent, root, experiment_folder(call.master.cluster_id, experiment.id), deadline - now());
      if (!status)
        throw Error(Code::FailedPrecondition, "agent {} has not finished deleting; try again", agent);
      if (status->state != protocol::PathState::Missing)
        throw Error(Code::FailedPrecondition, "on agent {}, {}", agent, status->message);
    }
  }
  return empty_reply();
}

}  // namespace tbhub::master::api
