#include <nlohmann/json.hpp>

#include "common/events/metric_names.hpp"
#include "master/accounts/lookup.hpp"
#include "master/config/values.hpp"
#include "master/experiments/deletion.hpp"
#include "master/experiments/lookup.hpp"
#include "master/experiments/metric_table.hpp"
#include "master/experiments/numbering.hpp"
#include "master/experiments/routes.hpp"
#include "master/experiments/views.hpp"
#include "master/http/replies.hpp"

namespace tbhub::master {
namespace {

constexpr std::size_t kMaxExternalIdBytes = 500;
constexpr Duration kDeleteTimeout = 50s;

constexpr int kCurvePoints = 40;
constexpr std::size_t kTrialsPerQuery = 200;

bool is_descending(const http::Query& query) { return upper(query.get("orderBy")).ends_with("DESC"); }

TrialOrder read_order(const http::Query& query) {
  using enum TrialOrder::By;
  const std::string sort = query.get("sort");
  const std::string_view key = std::string_view(sort).substr(sort.find('.') + 1);
  if (sort.starts_with("hparams.")) return {Hyperparameter, printable(key), is_descending(query)};
  if (sort.starts_with("metrics.")) return {Metric, printable(key), is_descending(query)};
  const std::map<std::string, TrialOrder::By> plain{
      {"", Id}, {"id", Id}, {"name", Name}, {"state", State}, {"steps", Steps}};
  if (!plain.contains(sort))
    throw Error(Code::InvalidArgument,
                "sort: expected id, name, state, steps, hparams.NAME or metrics.NAME, not {}", quote(sort));
  return {plain.at(sort), "", is_descending(query)};
}

Json trial_list(const ExperimentServices& services, const Call& call, const Experiment& experiment,
                std::span<const Trial> trials) {
  const std::string metric = printable(call.query().get("curve"));
  std::vector<int> ids;
  ids.reserve(trials.size());
  for (const Trial& trial : trials) ids.push_back(trial.id);
  const TrialSummaries summaries = SummaryTable(services.database).of_trials(ids, metric);
  std::map<int, Points> outlines;
  if (!metric.empty())
    outlines =
        MetricTable(services.database).outlines(ids, std::string(kMetricPrefix) + metric, kCurvePoints);
  Json list = Json::array();
  for (const Trial& trial : trials) {
    const TrialSummary& summary = summaries.at(trial.id);
    Json& object = list.emplace_back(trial_object(call, experiment, trial, summary));
    if (metric.empty()) continue;
    Json& curve = object["curve"] =
        outlines.contains(trial.id) ? Json::array() : summary.curves.value(metric, Json::array());
    for (const Point& point : outlines[trial.id])
      curve.push_back(Json::array({point.step, number_json(point.value)}));
  }
  return list;
}

void add_metric_names(const ExperimentServices& services, const Experiment& experiment, Json& body) {
  Strings names = SummaryTable(services.database).metric_names(experiment.id);
  body["metricNames"] = names;
  std::multimap<int, std::string> ranked;
  for (std::string& name : names) ranked.emplace(events::prominence_of(name), std::move(name));
  Json& metrics = body["metrics"] = Json::array();
  for (const auto& [prominence, name] : ranked)
    metrics.push_back({{"name", name}, {"higherIsBetter", is_higher_better(experiment, name)}});
}

http::Response described(const Call& call, const Experiment& experiment) {
  const Json object = experiment_object(call, experiment);
  return reply({{"experiment", object}, {"config", object["config"]}});
}

http::Response add_experiment(const ExperimentServices& services, const Call& call,
                              const std::string& external_id) {
  const Setting body = call.body();
  body.allow_keys({"config", "unmanaged", "workspaceId"},
                  {"activate", "modelDefinition", "parentId", "projectId", "template", "validateOnly"});
  if (!body["unmanaged"].boolean(true) || body["modelDefinition"].present()) {
    throw Error(Code::Unimplemented,
                "tbhub does not run experiments; run the script yourself, in detached mode (core_v2)");
  }
  if (external_id.size() > kMaxExternalIdBytes || printable(external_id) != external_id) {
    throw Error(Code::InvalidArgument, "an external ID takes up to {} printable bytes", kMaxExternalIdBytes);
  }
  const Setting config = map_or_yaml(body["config"]);
  Experiment experiment = read_experiment(config, call.policy());
  experiment.owner_id = call.user().id;
  experiment.workspace_id =
      chosen_workspace(call, body["workspaceId"], config["workspace"]).value_or(kDefaultWorkspaceId);
  if (!experiment.storage.root.empty())
    with_field("checkpoint_storage",
               [&] { call.permissions(experiment.ownership()).require_storage(experiment.storage.root); });
  experiment.external_id = external_id;
  const int id = insert_experiment(services.database, services.links, call, experiment);
  if (const std::optional<Experiment> stored = ExperimentTables(services.database).experiment(id);
      stored && role_on(call.user(), stored->ownership()) == Role::None)
    throw Error(Code::AlreadyExists,
                "your experiment {} lies in a workspace that you have left; use another external ID",
                quote(external_id));
  return described(call, experiment_for(services.database, call, id));
}

http::Response create_experiment(const ExperimentServices& services, const Call& call) {
  return add_experiment(services, call, "");
}

http::Response put_experiment(const ExperimentServices& services, const Call& call) {
  return add_experiment(services, call, call.parameter);
}

http::Response get_experiment(const ExperimentServices& services, const Call& call) {
  return described(call, experiment_for(services.database, call, id_from(call.parameter, "experiment")));
}

http::Response patch_experiment(const ExperimentServices& services, const Call& call) {
  const Setting body = call.body();
  body.allow_keys({"name", "description", "labels"}, {"id", "notes"});
  const Experiment before = experiment_for(services.database, call, id_from(call.parameter, "experiment"));
  Json changes = Json::object();
  if (const std::string name(trim(read_display_name(body["name"])));
      body["name"].present() && name != before.name) {
    if (name.empty()) body["name"].fail("an experiment's name cannot be empty");
    if (parse_integer(name))
      body["name"].fail(
          fmt::format("commands would take {} for an ID; put a word in front of it", quote(name)));
    changes["name"] = name;
  }
  if (body["description"].present())
    changes["description"] = read_experiment_description(body["description"]);
  if (body["labels"].present()) changes["labels"] = read_labels(body["labels"]);
  ExperimentTables(services.database).update_experiment(before.id, changes);
  const Experiment experiment = experiment_for(services.database, call, before.id);
  if (experiment.name != before.name)
    call.audit("experiment.rename", label_of(experiment), "from " + before.name);
  // The scheduler is told even if the name is not new, because an earlier call may have failed just here.
  services.control.call(event::RenameExperiment{experiment.id, experiment.name, run_name(experiment)});
  return described(call, experiment);
}

http::Response delete_experiment(const ExperimentServices& services, const Call& call) {
  const Deletion::Result result =
      Deletion{services.control, services.database, services.refresher, call}.of_experiment(
          experiment_for(services.database, call, id_from(call.parameter, "experiment"), Role::Editor));
  return reply({{"deletedBoards", result.boards}, {"keptPaths", result.kept_paths}});
}

http::Response list_experiments(const ExperimentServices& services, const Call& call) {
  const http::Query query = call.query();
  ExperimentFilter filter = visible_experiments(call, query.count("workspaceId"));
  filter.owner_names = query.all("users");
  filter.labels = query.all("labels");
  filter.name = query.get("name");
  filter.newest_first = is_descending(query);
  Paged<Experiment> found;
  if (!query.flag("archived"))
    found =
        ExperimentTables(services.database).experiments(filter, query.count("offset"), Page::size_in(query));
  Json list = Json::array();
  for (const Experiment& experiment : found.rows) list.push_back(experiment_object(call, experiment));
  return reply({{"experiments", list}, {"pagination", Page(query, found.total).pagination()}});
}

http::Response list_trials(const ExperimentServices& services, const Call& call) {
  const Experiment experiment =
      experiment_for(services.database, call, id_from(call.parameter, "experiment"));
  const http::Query query = call.query();
  const Paged<Trial> found =
      ExperimentTables(services.database)
          .trials_of(experiment.id, query.count("offset"), Page::size_in(query), read_order(query));
  Json head{{"pagination", Page(query, found.total).pagination()}};
  if (query.flag("metricNames")) add_metric_names(services, experiment, head);
  // Only a few summaries at a time are held as JSON, which takes several times the room of its text.
  std::string text = open_member(head, "trials") + "[";
  for (std::span rest(found.rows); !rest.empty();
       rest = rest.subspan(std::min(rest.size(), kTrialsPerQuery))) {
    for (const Json& trial :
         trial_list(services, call, experiment, rest.first(std::min(rest.size(), kTrialsPerQuery))))
      text.append(text.ends_with('[') ? "" : ",").append(dump_json(trial));
  }
  return http::json_response(std::move(text) + "]}\n");
}

http::Response delete_event_files(const ExperimentServices& services, const Call& call) {
  const Experiment experiment =
      experiment_for(services.database, call, id_from(call.parameter, "experiment"));
  const Time deadline = now() + kDeleteTimeout;
  const Permissions permissions = call.permissions(experiment.ownership());
  const std::string folder = experiment_folder(call.cluster_id(), experiment.id);
  for (const std::string& root : ExperimentTables(services.database).storage_roots(experiment)) {
    permissions.require_storage(root);
    const std::string path = join_path(root, folder);
    protocol::DeleteFolder order{.root = root,
                                 .folder = folder,
                                 .allowed_paths = permissions.reach({Source{.uri = root}}, {}),
                                 .store = permissions.store_for(path, path),
                                 .account = permissions.account()};
    if (const std::string& default_root = call.policy().default_storage.root; default_root.starts_with('/'))
      order.allowed_paths.push_back(default_root);
    const Strings agents = call.directory().agents_with(root);
    if (agents.empty())
      throw Error(Code::FailedPrecondition, "no connected agent sees {}, so nothing was deleted there",
                  quote(root));
    // The agents are asked one after another, because several may see the same folder.
    for (const std::string& agent : agents) {
      const std::vector<protocol::PathStatus> statuses =
          services.links.ask({{agent, order}}, deadline - now())[agent].paths;
      if (statuses.empty())
        throw Error(Code::FailedPrecondition, "agent {} has not finished deleting; try again", agent);
      if (statuses.front().state != protocol::PathState::Deleted)
        throw Error(Code::FailedPrecondition, "on agent {}, {}", agent, statuses.front().message);
    }
  }
  SummaryTable(services.database).forget_stored(experiment.id);
  call.audit("experiment.delete_files", label_of(experiment));
  return empty_reply();
}

}  // namespace

RouteTable<ExperimentServices> experiment_record_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"POST", "/api/v1/experiments", Editor, Registration, Fail}, create_experiment},
      {{"PUT", "/api/v1/experiments/by-external-id/{path}", Editor, Registration, Retry}, put_experiment},
      {{"GET", "/api/v1/experiments", User, Worker, Retry}, list_experiments},
      {{"GET", "/api/v1/experiments/{id}", Viewer, Worker, Retry}, get_experiment},
      {{"PATCH", "/api/v1/experiments/{id}", Editor, Worker, Retry}, patch_experiment},
      {{"DELETE", "/api/v1/experiments/{id}", Manager, Worker, Fail}, delete_experiment},
      {{"GET", "/api/v1/experiments/{id}/trials", Viewer, Worker, Retry}, list_trials},
      {{"DELETE", "/api/v1/experiments/{id}/tensorboard-files", Editor, AskAgent, Fail}, delete_event_files},
  };
}

}  // namespace tbhub::master
