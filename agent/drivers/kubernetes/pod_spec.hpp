#pragma once

#include "agent/config/config.hpp"
#include "agent/drivers/driver.hpp"

/// The objects that make a board's pod. All of it is pure.
namespace tbhub::agent::kubernetes {

constexpr const char* kOwnerLabel = "tbhub/owner";
constexpr const char* kAllocationLabel = "tbhub/allocation";
constexpr const char* kBoardContainer = "board";

constexpr protocol::Capabilities kPodCapabilities{.isolates_boards = true, .runs_images = true};

/// What the pods of one agent have in common.
struct PodContext {
  const Config& config;
  /// The agent's key, from which each pod's token follows.
  std::string key;
  /// The fingerprint of the certificate that the agent shows its pods.
  std::string fingerprint;

  /// Returns a label that no other agent has, not even one of this name in another tbhub.
  [[nodiscard]] std::string owner() const;
  [[nodiscard]] std::string token_of(const std::string& allocation_id) const;
};

/// The pod's secret has the same name.
std::string pod_name(const std::string& allocation_id);
/// Returns the claims that the board's sources may lie on. Others could tie the pod to a node for nothing.
std::vector<ClaimMount> claims_for(const protocol::AllocationSpec& spec, const KubernetesSettings& settings);
/// Throws if the board asks for what a pod cannot have.
Json pod_for(const protocol::AllocationSpec& spec, const PodContext& context);
/// The secret holds the sidecar's token, the board's variables and the login for its image, and is deleted
/// with its pod.
Json secret_for(const protocol::AllocationSpec& spec, const PodContext& context, const std::string& pod_uid);

/// Returns the sidecar's config, which it reads from its variables and its token.
Config sidecar_config();
/// Returns the board's folder on the cache claim, or an empty path if the pod has none.
Path kept_cache_folder();
/// Returns the allocation that this pod runs.
std::string sidecar_allocation_id();
BoardFolder sidecar_folder();

}  // namespace tbhub::agent::kubernetes
