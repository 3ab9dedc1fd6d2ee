#include <nlohmann/json.hpp>

#include "master/compat/vertex/fields.hpp"
#include "master/compat/vertex/jobs.hpp"
#include "master/compat/vertex/machines.hpp"
#include "master/config/storage.hpp"
#include "master/config/values.hpp"

namespace tbhub::master::vertex {
namespace {

constexpr Duration kDefaultTimeout = std::chrono::days(7);
constexpr std::size_t kMaxPools = 4;
constexpr std::string_view kCustomTask =
    "gs://google-cloud-aiplatform/schema/trainingjob/definition/custom_task_1.0.0.yaml";

// Each reader fills in a part of the job, and returns what later replies show of it.

Json read_machine(const Setting& machine, RankGroup& group) {
  allow_fields(machine, {"machineType", "acceleratorType", "acceleratorCount"},
               {{"tpuTopology", "TPUs"},
                {"reservationAffinity", "reservations"},
                {"gpuPartitionSize", "GPU partitions"}});
  const std::string accelerator = read_enum(
      machine["acceleratorType"],
      {"ACCELERATOR_TYPE_UNSPECIFIED", "NVIDIA_TESLA_K80", "NVIDIA_TESLA_P100", "NVIDIA_TESLA_V100",
       "NVIDIA_TESLA_P4", "NVIDIA_TESLA_T4", "TPU_V2", "TPU_V3", "NVIDIA_TESLA_A100", "NVIDIA_A100_80GB",
       "TPU_V4_POD", "NVIDIA_L4", "TPU_V5_LITEPOD", "NVIDIA_H100_80GB", "NVIDIA_H100_MEGA_80GB",
       "NVIDIA_H200_141GB", "NVIDIA_B200", "NVIDIA_GB200", "NVIDIA_RTX_PRO_6000"});
  if (accelerator.starts_with("TPU")) machine["acceleratorType"].fail("tbhub has no TPUs");
  group.gpus = machine["acceleratorCount"].integer(0, 0, 1024);
  Json shown{{"machineType", machine["machineType"].text()}};
  if (group.gpus > 0) shown.update({{"acceleratorType", accelerator}, {"acceleratorCount", group.gpus}});
  if (machine["machineType"].text().empty()) return shown;
  const std::optional<Machine> size = machine_named(machine["machineType"].text());
  if (!size) {
    machine["machineType"].fail(
        fmt::format("tbhub does not know the size of {}; give a type such as n1-standard-4 or e2-highmem-8",
                    quote(machine["machineType"].text())));
  }
  group.cpus = size->cpus;
  group.memory_bytes = size->memory_bytes;
  return shown;
}

Json read_variables(const Setting& list, RankGroup& group) {
  Json pairs = Json::array();
  for (const Setting& item : list.items()) {
    item.allow_keys({"name", "value"});
    if (contains(item["name"].required_text(), '=')) item["name"].fail("a name has no = in it");
    pairs.push_back(item["name"].text() + "=" + item["value"].text());
  }
  group.environment = read_environment(Setting::from_json({{"env", pairs}})["env"]);
  Json shown = Json::array();
  for (const std::string& variable : redacted(group.environment)) {
    const std::size_t equals = variable.find('=');
    shown.push_back({{"name", variable.substr(0, equals)}, {"value", variable.substr(equals + 1)}});
  }
  return shown;
}

std::string required_image(const Setting& setting) {
  std::ignore = setting.required_text();
  return read_image(setting, "");
}

Json read_container(const Setting& container, RankGroup& group) {
  container.allow_keys({"imageUri", "command", "args", "env"});
  group.image = required_image(container["imageUri"]);
  group.command = read_arguments(container["command"]);
  group.arguments = read_arguments(container["args"]);
  return {{"imageUri", group.image},
          {"command", group.command},
          {"args", group.arguments},
          {"env", read_variables(container["env"], group)}};
}

Json read_package(const Setting& package, RankGroup& group) {
  package.allow_keys({"executorImageUri", "packageUris", "pythonModule", "args", "env"});
  std::ignore = package["pythonModule"].required_text();
  group.image = required_image(package["executorImageUri"]);
  group.module = read_module(package["pythonModule"]);
  group.packages = read_packages(package["packageUris"]);
  group.arguments = read_arguments(package["args"]);
  return {{"executorImageUri", group.image},
          {"packageUris", group.packages},
          {"pythonModule", group.module},
          {"args", group.arguments},
          {"env", read_variables(package["env"], group)}};
}

Json read_pool(const Setting& pool, RankGroup& group) {
  // The client always sends `diskSpec`, so that key cannot be refused. A job's scratch space is in its
  // memory.
  allow_fields(pool, {"replicaCount", "machineSpec", "containerSpec", "pythonPackageSpec", "diskSpec"},
               {{"nfsMounts", "NFS mounts"}, {"lustreMounts", "Lustre mounts"}});
  const bool is_placeholder = !pool.present() || pool.to_json().empty();
  group.count = pool["replicaCount"].integer(is_placeholder ? 0 : 1, 0, kMaxRanks);
  if (group.count == 0) return Json::object();
  if (pool["containerSpec"].present() == pool["pythonPackageSpec"].present())
    pool.fail("give either containerSpec or pythonPackageSpec");
  Json shown{{"replicaCount", std::to_string(group.count)},
             {"machineSpec", read_machine(pool["machineSpec"], group)}};
  if (pool["containerSpec"].present()) {
    shown["containerSpec"] = read_container(pool["containerSpec"], group);
  } else {
    shown["pythonPackageSpec"] = read_package(pool["pythonPackageSpec"], group);
  }
  return shown;
}

Json read_pools(const Setting& list, const Policy& policy, JobSpec& spec) {
  const std::vector<Setting> pools = list.items();
  if (pools.empty() || pools.size() > kMaxPools) list.fail(fmt::format("give 1 to {} pools", kMaxPools));
  Json shown = Json::array();
  for (const Setting& pool : pools)
    shown.push_back(
        read_pool(pool, spec.groups.emplace_back(RankGroup{.cpus = policy.defaults.cpus,
                                                           .memory_bytes = policy.defaults.memory})));
  if (spec.groups.front().count != 1)
    pools.front()["replicaCount"].fail("the first pool has exactly one replica; put the others in a second");
  if (std::ssize(spec.groups_by_rank()) > kMaxRanks)
    list.fail(fmt::format("a job has up to {} replicas", kMaxRanks));
  return shown;
}

Json read_scheduling(const Setting& scheduling, const Policy& policy, JobSpec& spec) {
  allow_fields(scheduling, {"timeout", "disableRetries", "strategy"},
               {{"restartJobOnWorkerRestart", "restarts of jobs"},
                {"maxWaitDuration", "limit on the wait in the queue"}});
  const std::string strategy =
      read_enum(scheduling["strategy"],
                {"STRATEGY_UNSPECIFIED", "ON_DEMAND", "LOW_COST", "STANDARD", "SPOT", "", "FLEX_START"});
  if (contains(Strings{"LOW_COST", "SPOT", "FLEX_START"}, strategy))
    scheduling["strategy"].fail(fmt::format("tbhub has no {} machines; leave this out", strategy));
  spec.timeout = read_timeout(scheduling["timeout"], kDefaultTimeout, policy);
  return {{"timeout", fmt::format("{}s", std::chrono::ceil<std::chrono::seconds>(spec.timeout).count())},
          {"disableRetries", true}};
}

Json read_spec(const Setting& given, const Policy& policy, Request& request) {
  allow_fields(given,
               {"workerPoolSpecs", "scheduling", "serviceAccount", "baseOutputDirectory", "tensorboard"},
               {{"network", "VPC networks"},
                {"reservedIpRanges", "reserved IP ranges"},
                {"pscInterfaceConfig", "Private Service Connect"},
                {"persistentResourceId", "persistent resources"},
                {"protectedArtifactLocationId", "protected artifact locations"},
                {"enableWebAccess", "interactive shells"},
                {"enableDashboardAccess", "custom dashboards"},
                {"experiment", "Vertex AI Experiments, but takes a tensorboard"},
                {"experimentRun", "Vertex AI Experiments, but takes a tensorboard"},
                {"models", "model registry"}});
  JobSpec& spec = request.job.spec;
  Json shown{{"workerPoolSpecs", read_pools(given["workerPoolSpecs"], policy, spec)},
             {"scheduling", read_scheduling(given["scheduling"], policy, spec)}};
  if (given["serviceAccount"].text().empty())
    given["serviceAccount"].fail("name one of the master's jobs.service_accounts");
  shown["serviceAccount"] = spec.service_account = read_display_name(given["serviceAccount"]);
  const Setting output = given["baseOutputDirectory"];
  output.allow_keys({"outputUriPrefix"});
  if (output["outputUriPrefix"].text().empty())
    output["outputUriPrefix"].fail("give the job's output directory, such as gs://bucket/run1");
  shown["baseOutputDirectory"]["outputUriPrefix"] = request.job.output = read_uri(output["outputUriPrefix"]);
  if (const std::string name = given["tensorboard"].text(); !name.empty()) {
    const std::vector<std::string_view> parts = split(name, '/');
    if (parts.size() != 6 || parts[0] != "projects" || parts[2] != "locations" || parts[4] != "tensorboards")
      given["tensorboard"].fail("expected a name such as projects/P/locations/L/tensorboards/7");
    request.tensorboard_id = parts[5];
    shown["tensorboard"] = name;
  }
  return shown;
}

}  // namespace

Request read_job(Collection collection, const Setting& body, const std::string& parent,
                 const Policy& policy) {
  const bool is_pipeline = collection == Collection::TrainingPipelines;
  const UnsupportedField encryption{"encryptionSpec", "customer-managed keys"};
  if (is_pipeline) {
    allow_fields(body, {"displayName", "labels", "trainingTaskDefinition", "trainingTaskInputs"},
                 {{"inputDataConfig", "managed datasets"},
                  {"modelToUpload",
                   "model upload, which model_display_name and model_serving_container_image_uri ask for"},
                  {"modelId", "model upload"},
                  {"parentModel", "model upload"},
                  encryption});
    if (body["trainingTaskDefinition"].required_text() != kCustomTask)
      body["trainingTaskDefinition"].fail(
          fmt::format("tbhub has no AutoML or tuning; it runs only {}", kCustomTask));
  } else {
    allow_fields(body, {"displayName", "labels", "jobSpec"}, {encryption});
  }
  std::ignore = body["displayName"].required_text();
  Request request{{.spec = {.priority = policy.default_priority, .vertex_parent = parent},
                   .name = read_display_name(body["displayName"]),
                   .labels = read_label_map(body["labels"]),
                   .is_output_exact = true}};
  Json view{{"labels", label_map(request.job.labels)},
            {"jobSpec", read_spec(body[is_pipeline ? "trainingTaskInputs" : "jobSpec"], policy, request)}};
  if (is_pipeline) view["trainingTaskDefinition"] = kCustomTask;
  request.job.spec.vertex_view = dump_json(view);
  return request;
}

}  // namespace tbhub::master::vertex
