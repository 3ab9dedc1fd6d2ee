#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/base/text.hpp"

/// What an agent says of itself.
namespace tbhub::protocol {

/// Whether an agent's or pool's name is safe in URLs, labels and file names.
bool is_valid_name(std::string_view name);
constexpr std::string_view kNameRule = "use 1 to 128 letters, digits, dots, dashes and underscores";

/// What an agent has for jobs.
struct JobCapacity {
  /// What their limits may add up to. Zero means that it takes no jobs.
  double cpus = 0;
  Strings gpus;
  /// Its jobs are kept from the machine's files and services. Otherwise it takes only admins' jobs.
  bool is_confining = false;
  /// A Docker network of the operator's, on which ranks reach each other directly.
  std::string network;
};

struct AgentInfo {
  std::string version;
  std::string pool;
  std::string runtime;
  std::int64_t memory_bytes = 0;
  /// Paths that hold the same files on every agent that lists them.
  Strings shared_roots;
  Strings local_roots;
  /// Empty means the address that the link came from.
  std::string gateway_host;
  int gateway_port = 0;
  std::string gateway_secret;
  /// Of the gateway's certificate. Empty if it speaks no TLS.
  std::string gateway_fingerprint;
  JobCapacity jobs;
  /// How far its clock was ahead of the master's when it connected. The master works that out.
  std::int64_t clock_offset_us = 0;
  /// Changes with each start of the agent. The master takes it from the link's headers.
  std::string instance;
};

}  // namespace tbhub::protocol
