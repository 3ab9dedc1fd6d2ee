#include "agent/drivers/kubernetes/pod_status.hpp"

#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

#include "agent/drivers/kubernetes/pod_spec.hpp"

namespace tbhub::agent::kubernetes {
namespace {

using protocol::Exit;
using protocol::ExitCause;

constexpr const char* kDeleted = "its pod was deleted";

std::string explained(const Json& state) {
  const std::string message(trim(state.value("message", "")));
  return message.empty() ? state.value("reason", "") : message;
}

/// The kubelet gives one reason for every failed pull, even for its own rate limit, and tries again. Only
/// these words of a registry or a resolver show that waiting is of no use.
bool is_lasting_pull_failure(const std::string& message) {
  constexpr std::array<std::string_view, 9> kWords{"not found",     "notfound",     "manifest unknown",
                                                   "denied",        "unauthorized", "forbidden",
                                                   "no basic auth", "no such host", "no match for platform"};
  return std::ranges::any_of(kWords, [text = lower(message)](std::string_view word) {
    return text.find(word) != std::string::npos;
  });
}

void note_waiting(PodStatus& status, const Json& waiting, const std::string& image) {
  const std::string reason = waiting.value("reason", "");
  const bool is_retried = reason == "ErrImagePull" || reason == "ImagePullBackOff";
  if (reason == "ErrImageNeverPull" || reason == "InvalidImageName" ||
      (is_retried && is_lasting_pull_failure(explained(waiting)))) {
    status.exit = {
        ExitCause::StartFailed,
        fmt::format(
            "cannot pull {}: {}; check its name, and registry_auth or the imagePullSecrets of the agent's "
            "kubernetes.pod_template",
            image, explained(waiting))};
  } else if (is_retried) {
    status.is_retrying_pull = true;
    status.remark = fmt::format("Kubernetes cannot pull {} yet: {}", image, explained(waiting));
  } else if (reason.ends_with("Error")) {
    status.remark = "Kubernetes cannot start it yet: " + explained(waiting);
  }
}

void note_end(PodStatus& status, const Json& end, const std::string& name, const std::string& image) {
  const std::string reason = end.value("reason", "");
  const int code = end.value("exitCode", 0);
  if (reason == "StartError" || reason == "ContainerCannotRun") {
    status.exit = {ExitCause::StartFailed,
                   fmt::format("the image {} cannot be run: {}", image, explained(end))};
  } else if (name == kBoardContainer) {
    status.board_end = {code, reason == "OOMKilled"};
  } else if (reason == "OOMKilled") {
    status.exit = {ExitCause::Crashed,
                   "its sidecar ran out of memory; have the agent's kubernetes.sidecar_memory raised"};
  } else if (name == "sidecar" || code != 0) {
    status.exit = {ExitCause::Crashed,
                   fmt::format("its sidecar exited with code {}\n{}", code, explained(end))};
  }
}

void note_containers(PodStatus& status, const Json& containers) {
  for (const Json& container : containers) {
    const Json& state = container.at("state");
    const std::string image = container.value("image", "");
    if (state.contains("waiting")) note_waiting(status, state["waiting"], image);
    if (state.contains("terminated")) note_end(status, state["terminated"], container.at("name"), image);
    if (state.contains("running") && container.at("name") == "sidecar") status.has_sidecar_started = true;
  }
}

}  // namespace

PodStatus status_of_pod(const Json& pod) {
  if (pod.is_null()) return {.exit = Exit{ExitCause::Crashed, kDeleted}};
  PodStatus status{.uid = pod.at("metadata").at("uid")};
  for (const Json& volume : pod.at("spec").value("volumes", Json())) {
    if (volume.contains("persistentVolumeClaim"))
      status.claims.insert(volume["persistentVolumeClaim"].value("claimName", ""));
  }
  if (const std::string node = pod.at("spec").value("nodeName", ""); !node.empty())
    status.remark =
        fmt::format("Starting in the pod {} on the node {}", pod.at("metadata").value("name", ""), node);
  const Json told = pod.value("status", Json::object());
  note_containers(status, told.value("initContainerStatuses", Json()));
  note_containers(status, told.value("containerStatuses", Json()));
  // These causes come last, as the containers' ends only follow from them.
  status.is_being_deleted = pod.at("metadata").contains("deletionTimestamp");
  if (status.is_being_deleted) status.exit = {ExitCause::Crashed, kDeleted};
  for (const Json& condition : told.value("conditions", Json())) {
    if (condition.at("type") == "PodScheduled" && condition.at("status") == "False")
      status.remark = "Kubernetes cannot place it: " + explained(condition);
    if (condition.at("type") == "DisruptionTarget" && condition.at("status") == "True")
      status.exit = {ExitCause::Crashed, "its pod was evicted: " + explained(condition)};
  }
  if (told.value("phase", "") == "Failed" && told.contains("reason")) {
    status.exit = {
        ExitCause::Crashed,
        fmt::format("its pod was {}: {}", told["reason"] == "Evicted" ? "evicted" : "ended by its node",
                    explained(told))};
  }
  return status;
}

}  // namespace tbhub::agent::kubernetes
