// Vertex AI's tensorboards are our experiments, and their experiments our trials that have an external ID.

#include <nlohmann/json.hpp>

#include "common/base/crypto.hpp"
#include "master/accounts/lookup.hpp"
#include "master/compat/vertex/fields.hpp"
#include "master/compat/vertex/lookup.hpp"
#include "master/compat/vertex/replies.hpp"
#include "master/compat/vertex/routes.hpp"
#include "master/config/values.hpp"
#include "master/experiments/deletion.hpp"
#include "master/experiments/lookup.hpp"
#include "master/experiments/numbering.hpp"
#include "master/http/replies.hpp"

namespace tbhub::master::vertex {
namespace {

constexpr std::string_view kDefaultLabel = "tbhub-default=true";

std::string parent_of(const Call& call) { return parent_in(call.request.path()); }

std::string name_of(const Call& call, int experiment_id) {
  return fmt::format("{}/tensorboards/{}", parent_of(call), experiment_id);
}

Json resource_of(const Call& call, const Experiment& experiment) {
  Strings labels = experiment.labels;
  const bool is_default = std::erase(labels, kDefaultLabel) > 0 && experiment.owner_id == call.user().id;
  return {{"name", name_of(call, experiment.id)},
          {"displayName", experiment.name},
          {"description", experiment.description},
          {"labels", label_map(labels)},
          {"isDefault", is_default},
          {"runCount", experiment.trial_count},
          {"createTime", format_time(experiment.created_at)},
          {"updateTime", format_time(experiment.created_at)}};
}

Json resource_of(const Call& call, const Trial& trial) {
  const Json description = parse_json(trial.metadata).value("description", Json());
  return {{"name", fmt::format("{}/experiments/{}", name_of(call, trial.experiment_id), trial.external_id)},
          {"displayName", trial.name},
          {"description", description.is_string() ? description : Json("")},
          {"labels", label_map(trial.labels)},
          {"source", trial.is_job() ? "custom job" : ""},
          {"createTime", format_time(trial.created_at)},
          {"updateTime", format_time(trial.ended_at.value_or(trial.created_at))}};
}

Trial named_trial(const JobServices& services, const Call& call) {
  const int id = tensorboard_for(services.database, call, call.parameter).id;
  std::optional<Trial> trial =
      ExperimentTables(services.database).trial_with_external_id(id, printable(call.item));
  if (!trial) throw Error(Code::NotFound, "tensorboard {} has no experiment {}", id, quote(call.item));
  return std::move(*trial);
}

http::Response create_vertex_tensorboard(const JobServices& services, const Call& call) {
  const Setting body = call.body();
  allow_fields(body, {"displayName", "description", "labels", "isDefault"},
               {{"encryptionSpec", "customer-managed keys"}});
  std::ignore = body["displayName"].required_text();
  Strings labels = read_label_map(body["labels"]);
  if (body["isDefault"].boolean(false)) labels.emplace_back(kDefaultLabel);
  const Json config{{"name", read_display_name(body["displayName"])},
                    {"description", body["description"].text()},
                    {"labels", labels}};
  Experiment experiment = read_experiment(Setting::from_json(config), call.policy());
  experiment.owner_id = call.user().id;
  const Json workspace = label_map(labels).value("workspace", Json());
  experiment.workspace_id = chosen_workspace(call, Setting::from_json({}), Setting::from_json(workspace))
                                .value_or(kDefaultWorkspaceId);
  const int id = insert_experiment(services.database, services.links, call, experiment);
  return reply(creation_of_tensorboard(resource_of(call, experiment_for(services.database, call, id))));
}

http::Response list_vertex_tensorboards(const JobServices& services, const Call& call) {
  ExperimentFilter filter = visible_experiments(call, 0);
  filter.newest_first = true;
  std::vector<Json> resources;
  for (const Experiment& experiment : ExperimentTables(services.database).experiments(filter, 0, 0).rows)
    resources.push_back(resource_of(call, experiment));
  return reply(page_of("tensorboards", std::move(resources), call.query()));
}

http::Response get_vertex_tensorboard(const JobServices& services, const Call& call) {
  return reply(resource_of(call, tensorboard_for(services.database, call, call.parameter)));
}

http::Response delete_vertex_tensorboard(const JobServices& services, const Call& call) {
  Deletion{services.control, services.database, services.refresher, call}.of_experiment(
      tensorboard_for(services.database, call, call.parameter, Role::Editor));
  return reply(deletion_in(parent_of(call)));
}

http::Response get_vertex_creation(const JobServices& services, const Call& call) {
  const Experiment experiment = tensorboard_for(services.database, call, call.parameter);
  if (call.item != kCreation) throw Error(Code::NotFound, "there is no operation {}", quote(call.item));
  return reply(creation_of_tensorboard(resource_of(call, experiment)));
}

http::Response get_vertex_deletion(const Call& call) {
  if (call.parameter != kDeletion)
    throw Error(Code::NotFound, "there is no operation {}", quote(call.parameter));
  return reply(deletion_in(parent_of(call)));
}

http::Response create_vertex_experiment(const JobServices& services, const Call& call) {
  const Experiment experiment = tensorboard_for(services.database, call, call.parameter);
  const Setting body = call.body();
  allow_fields(body, {"displayName", "description", "labels"},
               {{"source", "sources of experiments but jobs"}});
  const std::string id = call.query().get("tensorboardExperimentId");
  if (!protocol::is_valid_name(id))
    throw Error(Code::InvalidArgument, "tensorboardExperimentId: {}", protocol::kNameRule);
  ExperimentTables tables(services.database);
  if (tables.trial_with_external_id(experiment.id, id))
    throw Error(Code::AlreadyExists, "tensorboard {} has the experiment {} already", experiment.id, id);
  const Json metadata{{"description", read_display_name(body["description"])}};
  const int trial =
      insert_trial(services.database, services.links, call, experiment,
                   Trial{.experiment_id = experiment.id,
                         .external_id = id,
                         .task_id = fmt::format("{}.{}", experiment.id, random_uuid()),
                         .name = body["displayName"].present() ? read_display_name(body["displayName"]) : id,
                         .labels = read_label_map(body["labels"])});
  tables.set_metadata(trial, metadata);
  return reply(resource_of(call, trials_for(services.database, call, {trial}).front()));
}

http::Response list_vertex_experiments(const JobServices& services, const Call& call) {
  std::vector<Json> resources;
  for (const Trial& trial : ExperimentTables(services.database)
                                .trials_of(tensorboard_for(services.database, call, call.parameter).id, 0, 0)
                                .rows) {
    if (!trial.external_id.empty()) resources.push_back(resource_of(call, trial));
  }
  return reply(page_of("tensorboardExperiments", std::move(resources), call.query()));
}

http::Response get_vertex_experiment(const JobServices& services, const Call& call) {
  return reply(resource_of(call, named_trial(services, call)));
}

http::Response delete_vertex_experiment(const JobServices& services, const Call& call) {
  Deletion{services.control, services.database, services.refresher, call}.of_trial(
      named_trial(services, call));
  return reply(deletion_in(parent_of(call)));
}

/// Vertex AI's client lists runs after every job. The list is empty, because runs are read from the board.
http::Response list_vertex_runs(const JobServices& services, const Call& call) {
  std::ignore = named_trial(services, call);
  return empty_reply();
}

}  // namespace

RouteTable<JobServices> tensorboard_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"POST", "/v1/projects/{project}/locations/{location}/tensorboards", Editor, AskAgent, Fail},
       create_vertex_tensorboard},
      {{"GET", "/v1/projects/{project}/locations/{location}/tensorboards", User, Worker, Retry},
       list_vertex_tensorboards},
      {{"GET", "/v1/projects/{project}/locations/{location}/tensorboards/{id}", Viewer, Worker, Retry},
       get_vertex_tensorboard},
      {{"DELETE", "/v1/projects/{project}/locations/{location}/tensorboards/{id}", Manager, Worker, Fail},
       delete_vertex_tensorboard},
      {{"GET", "/v1/projects/{project}/locations/{location}/tensorboards/{id}/operations/{item}", Viewer,
        Worker, Retry},
       get_vertex_creation},
      {{"GET", "/v1/projects/{project}/locations/{location}/operations/{id}", User, Worker, Retry},
       get_vertex_deletion},
      {{"POST", "/v1/projects/{project}/locations/{location}/tensorboards/{id}/experiments", Editor, AskAgent,
        Fail},
       create_vertex_experiment},
      {{"GET", "/v1/projects/{project}/locations/{location}/tensorboards/{id}/experiments", Viewer, Worker,
        Retry},
       list_vertex_experiments},
      {{"GET", "/v1/projects/{project}/locations/{location}/tensorboards/{id}/experiments/{item}", Viewer,
        Worker, Retry},
       get_vertex_experiment},
      {{"DELETE", "/v1/projects/{project}/locations/{location}/tensorboards/{id}/experiments/{item}", Editor,
        Worker, Fail},
       delete_vertex_experiment},
      {{"GET", "/v1/projects/{project}/locations/{location}/tensorboards/{id}/experiments/{item}/runs",
        Viewer, Worker, Retry},
       list_vertex_runs},
  };
}

}  // namespace tbhub::master::vertex
