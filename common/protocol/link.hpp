#pragma once

#include <string_view>

/// How an agent and a master address each other over HTTP.
namespace tbhub::protocol {

/// Rises whenever a peer of the version before would misread a message. Unknown fields are ignored.
constexpr int kVersion = 2;

/// Throws `FailedPrecondition`, with both numbers, unless an agent's `kVersionHeader` is `kVersion`.
void require_same_version(std::string_view agents_version);

/// All of an agent's other requests go through it, over TLS under the cluster's own authority.
constexpr std::string_view kTunnelPath = "/agent-tunnel";
constexpr std::string_view kLinkPath = "/agent-link";
constexpr std::string_view kVersionHeader = "Tbhub-Protocol";
constexpr std::string_view kAgentIdHeader = "Tbhub-Agent-Id";
constexpr std::string_view kAgentKeyHeader = "Tbhub-Agent-Key";
/// New with each start of an agent, which tells a copy of it from its own next connection.
constexpr std::string_view kInstanceHeader = "Tbhub-Agent-Instance";
constexpr std::string_view kPoolHeader = "Tbhub-Pool";
constexpr std::string_view kGatewaySecretHeader = "Tbhub-Gateway-Secret";
constexpr std::string_view kAllocationHeader = "Tbhub-Allocation";
/// Marks a request for tbhub's own routes of a data server, which TensorBoard must never answer.
constexpr std::string_view kDataHeader = "Tbhub-Data";
/// As the value of `kDataHeader`, marks a request for the files that a board shows, which the gateway
/// answers.
constexpr std::string_view kTreeRequest = "tree";
/// Within a board. The gateway counts a request for it as activity, and answers it itself.
constexpr std::string_view kHeartbeatPath = "/_tbhub/heartbeat";

}  // namespace tbhub::protocol
