#include "agent/drivers/kubernetes/pod_spec.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "common/base/crypto.hpp"
#include "common/base/error.hpp"
#include "common/base/paths.hpp"
#include "common/base/process.hpp"

namespace tbhub::agent::kubernetes {
namespace {

constexpr int kNobody = 65534;
constexpr int kGatewayPort = 8091;
constexpr std::size_t kMaxLabelBytes = 63;
constexpr std::size_t kOwnerBytes = 32;
constexpr const char* kWorkMount = "/tbhub/work";
constexpr const char* kTokenMount = "/tbhub/secret";
constexpr const char* kSettingsVariable = "TBHUB_SIDECAR";
constexpr const char* kAddressVariable = "TBHUB_POD_IP";
/// What a board at rest takes, and a little more.
constexpr std::int64_t kLeastMillicpus = 20;

Path state_dir() { return Path(kWorkMount) / "state"; }

std::string variable_key(std::size_t index) { return fmt::format("variable-{}", index); }

Json mount(const std::string& volume, const std::string& path, bool read_only) {
  return {{"name", volume}, {"mountPath", path}, {"readOnly", read_only}};
}

Json container(const char* name, const std::string& image, const Strings& command, std::int64_t request,
               std::int64_t limit) {
  return {{"name", name},
          {"image", image},
          {"imagePullPolicy", "IfNotPresent"},
          {"command", command},
          {"terminationMessagePolicy", "FallbackToLogsOnError"},
          {"resources",
           {{"requests",
             {{"memory", std::to_string(std::min(request, limit))},
              {"cpu", fmt::format("{}m", kLeastMillicpus)}}},
            {"limits", {{"memory", std::to_string(limit)}, {"cpu", "1"}}}}},
          {"securityContext",
           {{"allowPrivilegeEscalation", false},
            {"readOnlyRootFilesystem", true},
            {"capabilities", {{"drop", Strings{"ALL"}}}}}}};
}

Json board_container(const protocol::AllocationSpec& spec) {
  Strings command = launcher_arguments();
  command.insert(command.begin(), "python3");
  Json board = container(kBoardContainer, spec.image, command, spec.reserved_bytes, spec.memory_bytes);
  if (spec.force_pull) board["imagePullPolicy"] = "Always";
  if (spec.image == protocol::kDefaultImage) board["imagePullPolicy"] = "Never";
  board["workingDir"] = "/tmp";
  board["resources"]["limits"]["cpu"] =
      fmt::format("{}m", std::max<std::int64_t>(std::llround(spec.cpus * 1000), kLeastMillicpus));
  board["volumeMounts"].push_back(mount("scratch", "/tmp", false));
  for (const auto& [inside, folder] :
       {std::pair(kControlMount, sidecar_folder().control()), {kLogsMount, sidecar_folder().logs()}}) {
    board["volumeMounts"].push_back(mount("work", std::string(inside), true));
    board["volumeMounts"].back()["subPath"] = folder.lexically_relative(kWorkMount).string();
  }
  for (const std::string& variable : container_environment(spec)) {
    const Json source{{"name", pod_name(spec.id)}, {"key", variable_key(board["env"].size())}};
    board["env"].push_back(
        {{"name", variable.substr(0, variable.find('='))}, {"valueFrom", {{"secretKeyRef", source}}}});
  }
  return board;
}

Json own_container(const char* name, const Strings& command, const KubernetesSettings& settings) {
  constexpr std::int64_t kUsualBytes = 32 * kMiB;
  Json own = container(name, settings.sidecar_image, command, kUsualBytes, settings.sidecar_memory);
  own["volumeMounts"].push_back(mount("work", kWorkMount, false));
  return own;
}

Json sidecar_container(const protocol::AllocationSpec& spec, const PodContext& context) {
  const Config& config = context.config;
  Json sidecar = own_container("sidecar", {"tbhub", "sidecar"}, config.kubernetes);
  const Json settings{{"id", spec.id},
                      {"host", config.gateway_host},
                      {"port", config.gateway.port},
                      {"fingerprint", context.fingerprint},
                      {"cache_bytes", config.cache_bytes}};
  sidecar["env"].push_back({{"name", kSettingsVariable}, {"value", dump_json(settings)}});
  sidecar["env"].push_back(
      {{"name", kAddressVariable}, {"valueFrom", {{"fieldRef", {{"fieldPath", "status.podIP"}}}}}});
  sidecar["env"].push_back({{"name", "HOME"}, {"value", state_dir().string()}});
  sidecar["ports"].push_back({{"name", "gateway"}, {"containerPort", kGatewayPort}});
  sidecar["volumeMounts"].push_back(mount("token", kTokenMount, true));
  return sidecar;
}

std::string label_value(std::string name) {
  name.resize(std::min(name.size(), kMaxLabelBytes));
  name.erase(name.find_last_not_of("._-") + 1);
  return name.substr(std::min(name.find_first_not_of("._-"), name.size()));
}

/// These clouds' webhooks give the role of the pod's service account to every container that is not listed.
void withhold_cloud_role(Json& annotations) {
  for (const auto& [key, separator] : {std::pair("eks.amazonaws.com/skip-containers", ","),
                                       {"azure.workload.identity/skip-containers", ";"}}) {
    Json& skipped = annotations[key];
    skipped = (skipped.is_string() ? skipped.get<std::string>() + separator : "") + kBoardContainer;
  }
}

Json identity(const protocol::UnixAccount& account) {
  if (!account.empty() && (account.uid <= 0 || account.gid < 0)) {
    throw Error(Code::FailedPrecondition,
                "on Kubernetes a linked Unix account needs its user and group IDs, and cannot be root; have "
                "an admin correct the link");
  }
  return {{"runAsNonRoot", true},
          {"runAsUser", account.empty() ? kNobody : account.uid},
          {"runAsGroup", account.empty() ? kNobody : account.gid},
          {"seccompProfile", {{"type", "RuntimeDefault"}}}};
}

}  // namespace

std::string PodContext::owner() const {
  return hex(sha256(fmt::format("owner {} {}", config.id, key))).substr(0, kOwnerBytes);
}

std::string PodContext::token_of(const std::string& allocation_id) const {
  return digest(fmt::format("pod {} {}", allocation_id, key));
}

std::string pod_name(const std::string& allocation_id) {
  std::string name = "tbhub-" + allocation_id;
  std::ranges::replace(name, '.', '-');
  return name;
}

std::vector<ClaimMount> claims_for(const protocol::AllocationSpec& spec, const KubernetesSettings& settings) {
  std::vector<ClaimMount> claims = settings.volumes;
  std::erase_if(claims, [&spec](const ClaimMount& claim) {
    // An experiment's trials may come to lie anywhere.
    return std::ranges::none_of(spec.sources, [&claim](const protocol::SourceSpec& source) {
      return source.experiment_id != 0 || is_within(source.uri, claim.path) ||
             is_within(claim.path, source.uri);
    });
  });
  return claims;
}

Json pod_for(const protocol::AllocationSpec& spec, const PodContext& context) {
  if (!std::ranges::all_of(spec.mounts, &protocol::Mount::trusted))
    throw Error(Code::FailedPrecondition, "a board on Kubernetes can have no bind_mounts; launch it without");
  const KubernetesSettings& settings = context.config.kubernetes;
  Json sidecar = sidecar_container(spec, context);
  Json volumes = Json::array();
  volumes.push_back({{"name", "work"}, {"emptyDir", Json::object()}});
  volumes.push_back({{"name", "scratch"}, {"emptyDir", {{"sizeLimit", "512Mi"}}}});
  volumes.push_back({{"name", "token"},
                     {"secret",
                      {{"secretName", pod_name(spec.id)},
                       {"items", Json::array({{{"key", "token"}, {"path", "token"}}})}}}});
  for (const ClaimMount& claim : claims_for(spec, settings)) {
    const std::string name = fmt::format("claim-{}", volumes.size());
    volumes.push_back(
        {{"name", name}, {"persistentVolumeClaim", {{"claimName", claim.claim}, {"readOnly", true}}}});
    sidecar["volumeMounts"].push_back(mount(name, claim.path, true));
  }
  const Json labels{{"app.kubernetes.io/name", "tbhub-board"},
                    {"tbhub/agent", label_value(context.config.id)},
                    {kOwnerLabel, context.owner()},
                    {kAllocationLabel, spec.id}};
  Json pod{{"spec", {{"automountServiceAccountToken", false}, {"enableServiceLinks", false}}}};
  pod.merge_patch(parse_json(settings.pod_template));
  withhold_cloud_role(pod["metadata"]["annotations"]);
  // The board comes first, so that the pull of its image does not count against its time to start.
  pod.merge_patch({{"apiVersion", "v1"},
                   {"kind", "Pod"},
                   {"metadata", {{"name", pod_name(spec.id)}, {"labels", labels}}},
                   {"spec",
                    {{"restartPolicy", "Never"},
                     {"terminationGracePeriodSeconds", 1},
                     {"shareProcessNamespace", false},
                     {"securityContext", identity(spec.account)},
                     {"volumes", volumes},
                     {"initContainers",
                      Json::array({own_container("prepare", {"tbhub", "sidecar", "--prepare"}, settings)})},
                     {"containers", Json::array({board_container(spec), sidecar})}}}});
  return pod;
}

Json secret_for(const protocol::AllocationSpec& spec, const PodContext& context, const std::string& pod_uid) {
  Json data = Json::object();
  for (const std::string& variable : container_environment(spec)) {
    const std::string key = variable_key(data.size());
    data[key] = variable.substr(variable.find('=') + 1);
  }
  data["token"] = context.token_of(spec.id);
  const Json pod{{"apiVersion", "v1"}, {"kind", "Pod"}, {"name", pod_name(spec.id)}, {"uid", pod_uid}};
  return {{"apiVersion", "v1"},
          {"kind", "Secret"},
          {"metadata",
           {{"name", pod_name(spec.id)},
            {"labels", {{kAllocationLabel, spec.id}}},
            {"ownerReferences", Json::array({pod})}}},
          {"immutable", true},
          {"stringData", data}};
}

Config sidecar_config() {
  const std::string text = environment(kSettingsVariable);
  if (text.empty())
    throw Error(Code::FailedPrecondition, "`tbhub sidecar` runs only in the pods that an agent makes");
  const Json settings = parse_json(text);
  return {.masters = {{.host = settings.at("host"),
                       .port = settings.at("port"),
                       .tls = true,
                       .trust = {.fingerprint = settings.at("fingerprint")}}},
          .id = settings.at("id"),
          .token = read_secret_file(Path(kTokenMount) / "token"),
          .state_dir = state_dir(),
          .runtime = "sidecar",
          .cache_bytes = settings.at("cache_bytes"),
          .gateway = {.port = kGatewayPort},
          .gateway_host = environment(kAddressVariable)};
}

BoardFolder sidecar_folder() { return {state_dir() / "allocations" / "board"}; }

}  // namespace tbhub::agent::kubernetes
