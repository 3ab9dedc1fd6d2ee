#include "master/core/model/stored_json.hpp"

#include <nlohmann/json.hpp>

#include "common/base/crypto.hpp"
#include "common/protocol/json.hpp"

namespace tbhub::master {

namespace {

Json filters_of(const Source& source) {
  Json json = Json::object();
  if (!source.glob.empty()) json["glob"] = source.glob;
  if (!source.include.empty()) json["include"] = source.include;
  if (!source.exclude.empty()) json["exclude"] = source.exclude;
  return json;
}

}  // namespace

void to_json(Json& json, const Source& source) {
  json = {{"name", source.name},
          {"uri", source.uri},
          {"shared", source.location.shared},
          {"agents", source.location.agents}};
  json.update(filters_of(source));
  if (source.has_default_name) json["has_default_name"] = true;
  if (source.added_by != 0) json["added_by"] = source.added_by;
  if (source.experiment_id == 0) return;
  json.update({{"experiment_id", source.experiment_id},
               {"trial_ids", source.trial_ids},
               {"experiment_path", source.experiment_path},
               {"experiment_owner_id", source.experiment.owner_id},
               {"experiment_workspace_id", source.experiment.workspace_id},
               {"placed_by", source.placed_by}});
}

void from_json(const Json& json, Source& source) {
  source = {.name = json.at("name"),
            .uri = json.at("uri"),
            .location = {.shared = json.at("shared"), .agents = json.at("agents").get<Strings>()},
            .experiment_id = json.value("experiment_id", 0),
            .glob = json.value("glob", ""),
            .include = json.value("include", Strings()),
            .exclude = json.value("exclude", Strings()),
            .has_default_name = json.value("has_default_name", false),
            .added_by = json.value("added_by", 0)};
  if (source.experiment_id == 0) return;
  json.at("trial_ids").get_to(source.trial_ids);
  json.at("experiment_path").get_to(source.experiment_path);
  json.at("experiment_owner_id").get_to(source.experiment.owner_id);
  json.at("experiment_workspace_id").get_to(source.experiment.workspace_id);
  json.at("placed_by").get_to(source.placed_by);
}

void to_json(Json& json, const BoardConfig& config) {
  // Unset fields are left out, so that a new field does not change the fingerprints of old boards.
  json = {{"pool", config.pool}, {"priority", config.priority}};
  if (!config.description.empty()) json["description"] = config.description;
  if (config.idle_timeout) json["idle_timeout_us"] = config.idle_timeout->count();
  if (config.max_runtime > 0s) json["max_runtime_us"] = config.max_runtime.count();
  if (!config.tensorboard_args.empty()) json["tensorboard_args"] = config.tensorboard_args;
  if (!config.image.empty()) json["image"] = config.image;
  if (config.force_pull) json["force_pull"] = true;
  if (config.memory_bytes > 0) json["memory_bytes"] = config.memory_bytes;
  if (!config.agent_id.empty()) json["agent_id"] = config.agent_id;
  if (!config.environment.empty()) json["environment"] = config.environment;
  if (!config.mounts.empty()) json["mounts"] = config.mounts;
  if (config.needs_container) json["needs_container"] = true;
}

void from_json(const Json& json, BoardConfig& config) {
  config = {.description = json.value("description", ""),
            .max_runtime = Duration(json.value("max_runtime_us", std::int64_t{0})),
            .tensorboard_args = json.value("tensorboard_args", Strings()),
            .image = json.value("image", ""),
            .force_pull = json.value("force_pull", false),
            .memory_bytes = json.value("memory_bytes", std::int64_t{0}),
            .agent_id = json.value("agent_id", ""),
            .environment = json.value("environment", Strings()),
            .mounts = json.value("mounts", std::vector<protocol::Mount>()),
            .needs_container = json.value("needs_container", false),
            .pool = json.at("pool"),
            .priority = json.at("priority")};
  if (json.contains("idle_timeout_us"))
    config.idle_timeout = Duration(json["idle_timeout_us"].get<std::int64_t>());
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Replicas, count, image, command, arguments, module, packages,
                                                environment, cpus, memory_bytes, gpus)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(JobPlace, root, folder)

void to_json(Json& json, const JobSpec& spec) {
  json = {{"experiment_id", spec.experiment_id},
          {"experiment_name", spec.experiment_name},
          {"trial_id", spec.trial_id},
          {"params", spec.params},
          {"groups", spec.groups},
          {"pool", spec.pool},
          {"agent_id", spec.agent_id},
          {"priority", spec.priority},
          {"output", spec.output},
          {"logs", spec.logs},
          {"inherits_storage", spec.inherits_storage},
          {"service_account", spec.service_account},
          {"mounts", spec.mounts},
          {"work_dir", spec.work_dir},
          {"paths", spec.paths},
          {"needs_confinement", spec.needs_confinement},
          {"vertex_parent", spec.vertex_parent},
          {"vertex_view", spec.vertex_view},
          {"timeout_us", spec.timeout.count()}};
}

void from_json(const Json& json, JobSpec& spec) {
  json.at("experiment_id").get_to(spec.experiment_id);
  json.at("experiment_name").get_to(spec.experiment_name);
  json.at("trial_id").get_to(spec.trial_id);
  json.at("params").get_to(spec.params);
  json.at("groups").get_to(spec.groups);
  json.at("pool").get_to(spec.pool);
  json.at("agent_id").get_to(spec.agent_id);
  json.at("priority").get_to(spec.priority);
  json.at("output").get_to(spec.output);
  json.at("logs").get_to(spec.logs);
  json.at("inherits_storage").get_to(spec.inherits_storage);
  json.at("service_account").get_to(spec.service_account);
  json.at("mounts").get_to(spec.mounts);
  json.at("work_dir").get_to(spec.work_dir);
  json.at("paths").get_to(spec.paths);
  json.at("needs_confinement").get_to(spec.needs_confinement);
  json.at("vertex_parent").get_to(spec.vertex_parent);
  json.at("vertex_view").get_to(spec.vertex_view);
  spec.timeout = Duration(json.at("timeout_us").get<std::int64_t>());
}

void to_json(Json& json, const Capture& capture) {
  json = {{"order", capture.order},
          {"by", capture.by},
          {"created_at_us", to_micros(capture.created_at)},
          {"ranks", capture.ranks}};
  if (capture.ended_at) json["ended_at_us"] = to_micros(*capture.ended_at);
}

void from_json(const Json& json, Capture& capture) {
  json.at("order").get_to(capture.order);
  json.at("by").get_to(capture.by);
  json.at("ranks").get_to(capture.ranks);
  capture.created_at = from_micros(json.at("created_at_us"));
  if (json.contains("ended_at_us")) capture.ended_at = from_micros(json["ended_at_us"]);
}

std::string fingerprint_of(const Board& board) {
  Json sources = Json::object();
  for (const Source& source : board.sources) {
    sources[source.name] =
        Json::array({source.experiment_id == 0 ? Json(source.uri) : Json(source.experiment_id),
                     source.trial_ids, filters_of(source)});
  }
  Json asked{{"owner", board.owner_id}, {"sources", sources}, {"config", board.config}};
  if (board.workspace_id != kDefaultWorkspaceId) asked["workspace"] = board.workspace_id;
  return digest(dump_json(asked));
}

}  // namespace tbhub::master
