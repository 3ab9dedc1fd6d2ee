#pragma once

#include "agent/config/config.hpp"
#include "agent/drivers/driver.hpp"

/// The objects that make a board's pod. All of it is pure.
namespace tbhub::agent::kubernetes {

constexpr const char* kOwnerLabel = "tbhub/owner";
constexpr const char* kAllocationLabel = "tbhub/allocation";
constexpr const char* kBoardContainer = "board";

/// What the pods of one agent have in common.
struct PodContext {
  const Config& config;
  /// The agent's, from which each pod's token follows.
  std::string key;
  /// Of the certificate that the agent shows its pods.
  std::string fingerprint;

  /// No other agent has it, not even one of this name in another tbhub.
  [[nodiscard]] std::string owner() const;
  [[nodiscard]] std::string token_of(const std::string& allocation_id) const;
};

/// Also that of its secret.
std::string pod_name(const std::string& allocation_id);
/// Those that its sources may lie on. Others could tie the pod to a node for nothing.
std::vector<ClaimMount> claims_for(const protocol::AllocationSpec& spec, const KubernetesSettings& settings);
/// Throws if the board asks for what a pod cannot have.
Json pod_for(const protocol::AllocationSpec& spec, const PodContext& context);
/// It holds the sidecar's token and the board's variables, and goes with its pod.
Json secret_for(const protocol::AllocationSpec& spec, const PodContext& context, const std::string& pod_uid);

/// The sidecar's side of those: its config, from its variables and its token.
Config sidecar_config();
AllocationFolder sidecar_folder();

}  // namespace tbhub::agent::kubernetes
