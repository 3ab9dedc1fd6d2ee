#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/base/fields.hpp"
#include "common/base/text.hpp"

/// What an agent says of itself.
namespace tbhub::protocol {

/// Whether an agent's or pool's name is safe in URLs, labels and file names.
bool is_valid_name(std::string_view name);
constexpr std::string_view kNameRule = "use 1 to 128 letters, digits, dots, dashes and underscores";

/// What an agent's runtime does for a board. The master places and trusts by these, and never by the
/// runtime's name, so a runtime that says nothing is not trusted.
struct Capabilities {
  /// A board cannot reach the machine's network, its other processes, or any files but the system's and its
  /// own. Only then may a user who is no admin set its environment, which can make Python run any code.
  bool isolates_boards = false;
  /// A board runs in the image that it asks for, with its bind mounts.
  bool runs_images = false;
};
TBHUB_FIELDS(Capabilities, isolates_boards, runs_images)

/// What an agent has for jobs.
struct JobCapacity {
  /// What the ranks' CPU limits may add up to. Zero means that the agent takes no jobs.
  double cpus = 0;
  Strings gpus;
  /// Jobs are kept from the machine's files and services. Otherwise the agent takes only admins' jobs.
  bool is_confining = false;
  /// A Docker network of the operator's, on which ranks reach each other directly.
  std::string network;
};
TBHUB_FIELDS(JobCapacity, cpus, gpus, is_confining, network)

struct AgentInfo {
  std::string version;
  std::string pool;
  /// The runtime's name, for people to read.
  std::string runtime;
  Capabilities capabilities;
  std::int64_t memory_bytes = 0;
  /// Paths that hold the same files on every agent that lists them.
  Strings shared_roots;
  Strings local_roots;
  /// Empty means the address that the link came from.
  std::string gateway_host;
  int gateway_port = 0;
  std::string gateway_secret;
  /// The fingerprint of the gateway's certificate. It is empty if the gateway speaks no TLS.
  std::string gateway_fingerprint;
  JobCapacity jobs;
  /// How far the agent's clock was ahead of the master's when it connected. The master works that out.
  std::int64_t clock_offset_us = 0;
  /// This ID changes with each start of the agent. The master takes it from the link's headers.
  std::string instance;
};
TBHUB_FIELDS(AgentInfo, version, pool, runtime, capabilities, memory_bytes, shared_roots, local_roots,
             gateway_host, gateway_port, gateway_secret, gateway_fingerprint, jobs, clock_offset_us, instance)

}  // namespace tbhub::protocol
