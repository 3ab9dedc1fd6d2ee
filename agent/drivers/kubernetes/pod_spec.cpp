#include "agent/drivers/kubernetes/pod_spec.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "agent/drivers/kubernetes/kept_cache.hpp"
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
constexpr const char* kCachesMount = "/tbhub/caches";
constexpr const char* kTokenMount = "/tbhub/secret";
constexpr const char* kSettingsVariable = "TBHUB_SIDECAR";
constexpr const char* kAddressVariable = "TBHUB_POD_IP";
/// What a board at rest takes, and a little more.
constexpr std::int64_t kLeastMillicpus = 20;

Path state_dir() { return Path(kWorkMount) / "state"; }

BoardFolder folder_in_pod() { return {state_dir() / "allocations" / "board"}; }

Json sidecar_settings() {
  const std::string text = environment(kSettingsVariable);
  if (text.empty())
    throw Error(Code::FailedPrecondition, "`tbhub sidecar` runs only in the pods that an agent makes");
  return parse_json(text);
}

/// Returns the board's folder on the cache claim, or an empty text. A pod of another user ID could not use
/// it.
std::string kept_cache_name(const protocol::AllocationSpec& spec, const KubernetesSettings& settings) {
  if (settings.cache_claim.empty()) return "";
  return spec.account.empty() ? spec.task_id : fmt::format("{}-{}", spec.task_id, spec.account.uid);
}

std::string variable_key(std::size_t index) { return fmt::format("variable-{}", index); }

Json mount(const std::string& volume, const std::string& path, bool read_only) {
  return {{"name", volume}, {"mountPath", path}, {"readOnly", read_only}};
}

Json mount_part(const std::string& volume, const Path& part, const Path& path, bool read_only) {
  Json whole = mount(volume, path, read_only);
  whole["subPath"] = part.string();
  return whole;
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

Json board_container(const protocol::AllocationSpec& spec, const KubernetesSettings& settings) {
  Strings command = launcher_arguments();
  command.insert(command.begin(), "python3");
  Json board = container(kBoardContainer, spec.image, command, spec.reserved_bytes, spec.memory_bytes);
  if (spec.force_pull) board["imagePullPolicy"] = "Always";
  if (spec.image == protocol::kDefaultImage) board["imagePullPolicy"] = "Never";
  board["workingDir"] = "/tmp";
  board["resources"]["limits"]["cpu"] =
      fmt::format("{}m", std::max<std::int64_t>(std::llround(spec.cpus * 1000), kLeastMillicpus));
  board["volumeMounts"].push_back(mount("scratch", "/tmp", false));
  const BoardFolder in_work{folder_in_pod().root.lexically_relative(kWorkMount)};
  board["volumeMounts"].push_back(mount_part("work", in_work.control(), kControlMount, true));
  const std::string kept = kept_cache_name(spec, settings);
  board["volumeMounts"].push_back(
      kept.empty() ? mount_part("work", in_work.logs(), kLogsMount, true)
                   : mount_part("cache", pod_folder_in(kept, spec.id) / "logs", kLogsMount, true));
  for (const std::string& variable : container_environment(spec)) {
    const Json source{{"name", pod_name(spec.id)}, {"key", variable_key(board["env"].size())}};
    board["env"].push_back(
        {{"name", variable.substr(0, variable.find('='))}, {"valueFrom", {{"secretKeyRef", source}}}});
  }
  return board;
}

Json own_container(const char* name, const Strings& command, const protocol::AllocationSpec& spec,
                   const PodContext& context) {
  constexpr std::int64_t kUsualBytes = 32 * kMiB;
  const Config& config = context.config;
  Json own = container(name, config.kubernetes.sidecar_image, command, kUsualBytes,
                       config.kubernetes.sidecar_memory);
  own["volumeMounts"].push_back(mount("work", kWorkMount, false));
  const Json settings{{"id", spec.id},
                      {"host", config.gateway_host},
                      {"port", config.gateway.port},
                      {"fingerprint", context.fingerprint},
                      {"cache_bytes", config.cache_bytes},
                      {"kept_cache", kept_cache_name(spec, config.kubernetes)}};
  own["env"].push_back({{"name", kSettingsVariable}, {"value", dump_json(settings)}});
  return own;
}

Json sidecar_container(const protocol::AllocationSpec& spec, const PodContext& context) {
  Json sidecar = own_container("sidecar", {"tbhub", "sidecar"}, spec, context);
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
    throw Error(
        Code::FailedPrecondition,
        "on Kubernetes an assigned Unix account needs its user and group IDs, and cannot be root; have "
        "an admin correct it");
  }
  Json context{{"runAsNonRoot", true}, {"seccompProfile", {{"type", "RuntimeDefault"}}}};
  if (!account.empty()) context.update({{"runAsUser", account.uid}, {"runAsGroup", account.gid}});
  return context;
}

/// A template may choose the pod's user and group, but not root as its user.
void default_to_nobody(Json& context, const KubernetesSettings& settings) {
  if (context.contains("runAsUser") && context["runAsUser"] == 0) context.erase("runAsUser");
  for (const char* key : {"runAsUser", "runAsGroup"}) {
    if (!settings.has_assigned_ids && !context.contains(key)) context[key] = kNobody;
  }
}

std::string pull_secret(const protocol::RegistryLogin& login) {
  const std::string key(login.registry == protocol::kDockerHub ? protocol::kDockerHubKey : login.registry);
  return dump_json({{"auths", {{key, {{"username", login.username}, {"password", login.password}}}}}});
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
  Json prepare = own_container("prepare", {"tbhub", "sidecar", "--prepare"}, spec, context);
  if (const std::string kept = kept_cache_name(spec, settings); !kept.empty()) {
    volumes.push_back({{"name", "cache"}, {"persistentVolumeClaim", {{"claimName", settings.cache_claim}}}});
    // Only the container that ends before the board starts sees other boards' folders.
    prepare["volumeMounts"].push_back(mount("cache", kCachesMount, false));
    sidecar["volumeMounts"].push_back(mount_part("cache", kept, Path(kCachesMount) / kept, false));
  }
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
  default_to_nobody(pod["spec"]["securityContext"], settings);
  if (!spec.registry_login.registry.empty())
    pod["spec"]["imagePullSecrets"].push_back({{"name", pod_name(spec.id)}});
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
                     {"initContainers", Json::array({prepare})},
                     {"containers", Json::array({board_container(spec, settings), sidecar})}}}});
  return pod;
}

Json secret_for(const protocol::AllocationSpec& spec, const PodContext& context, const std::string& pod_uid) {
  Json data = Json::object();
  for (const std::string& variable : container_environment(spec)) {
    const std::string key = variable_key(data.size());
    data[key] = variable.substr(variable.find('=') + 1);
  }
  data["token"] = context.token_of(spec.id);
  const bool has_login = !spec.registry_login.registry.empty();
  if (has_login) data[".dockerconfigjson"] = pull_secret(spec.registry_login);
  const Json pod{{"apiVersion", "v1"}, {"kind", "Pod"}, {"name", pod_name(spec.id)}, {"uid", pod_uid}};
  return {{"apiVersion", "v1"},
          {"kind", "Secret"},
          {"metadata",
           {{"name", pod_name(spec.id)},
            {"labels", {{kAllocationLabel, spec.id}}},
            {"ownerReferences", Json::array({pod})}}},
          {"type", has_login ? "kubernetes.io/dockerconfigjson" : "Opaque"},
          {"immutable", true},
          {"stringData", data}};
}

Config sidecar_config() {
  const Json settings = sidecar_settings();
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

Path kept_cache_folder() {
  const std::string name = sidecar_settings().at("kept_cache");
  return name.empty() ? Path() : Path(kCachesMount) / name;
}

std::string sidecar_allocation_id() { return sidecar_settings().at("id"); }

BoardFolder sidecar_folder() {
  const Path kept = kept_cache_folder();
  return {folder_in_pod().root, kept.empty() ? Path() : pod_folder_in(kept, sidecar_allocation_id())};
}

}  // namespace tbhub::agent::kubernetes
