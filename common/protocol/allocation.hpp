#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/fields.hpp"
#include "common/protocol/account.hpp"
#include "common/protocol/registry.hpp"
#include "common/protocol/source.hpp"

/// What an allocation is to run, and what becomes of it.
namespace tbhub::protocol {

/// What `deploy/build-image` builds. It is never pulled: the name is ours in no registry.
constexpr std::string_view kDefaultImage = "tbhub-tensorboard:latest";

struct Mount {
  std::string host_path;
  std::string container_path;
  bool read_only = true;
  /// The mount is the operator's own, and so need not lie in the allowed paths.
  bool trusted = false;

  bool operator==(const Mount&) const = default;
};
TBHUB_FIELDS(Mount, host_path, container_path, read_only, trusted)

struct AllocationSpec {
  std::string id;
  std::string task_id;
  std::vector<SourceSpec> sources;
  Strings allowed_paths;
  std::string image;
  bool force_pull = false;
  Strings tensorboard_args;
  /// `NAME=value` pairs. If two have the same name, the later counts.
  Strings environment;
  std::vector<Mount> mounts;
  Strings writable_paths;
  std::int64_t memory_bytes = 0;
  double cpus = 0;
  int max_processes = 0;
  std::int64_t pull_timeout_ms = 0;
  std::int64_t start_timeout_ms = 0;
  /// The account with whose rights the allocation's paths are read.
  UnixAccount account;
  /// The part of the memory limit that placement counts.
  std::int64_t reserved_bytes = 0;
  /// The user whose share of the agent the allocation uses. Zero means that it has the agent to itself.
  int owner_id = 0;
  /// The login for the image's registry, if the master has one. It never reaches the container.
  RegistryLogin registry_login;

  bool operator==(const AllocationSpec&) const = default;
};
TBHUB_FIELDS(AllocationSpec, id, task_id, sources, allowed_paths, image, force_pull, tensorboard_args,
             environment, mounts, writable_paths, memory_bytes, cpus, max_processes, pull_timeout_ms,
             start_timeout_ms, account, reserved_bytes, owner_id, registry_login)

enum class Phase : std::uint8_t { Pulling, Starting, Running, Exited };

enum class ExitCause : std::uint8_t {
  Stopped,
  /// The board never served, and another try would end the same way.
  StartFailed,
  Crashed,
  OutOfMemory,
  /// A job's command succeeded.
  Finished,
  /// The board could not run for a transient reason that lies with its agent, such as a full disk.
  AgentFault,
};

struct Exit {
  ExitCause cause = ExitCause::Stopped;
  std::string message;
  /// The exit code of a job's command, or -1.
  int code = -1;
};
TBHUB_FIELDS(Exit, cause, message, code)

enum class LogLevel : std::uint8_t { Info, Warning, Error };

/// Past its limit, an allocation's log keeps half of that from its beginning, and half from its end.
constexpr std::int64_t kMaxBoardLogBytes = 4 * kMiB;
constexpr std::int64_t kMaxRankLogBytes = 32 * kMiB;

struct LogLine {
  std::int64_t time_us = 0;
  LogLevel level = LogLevel::Info;
  std::string text;
};
TBHUB_FIELDS(LogLine, time_us, level, text)

/// How masters reach a board.
struct GatewayAddress {
  std::string host;
  /// Zero means that there is none.
  int port = 0;
  std::string secret;
  /// The fingerprint of the gateway's certificate. It is empty if the gateway speaks no TLS.
  std::string fingerprint;
};
TBHUB_FIELDS(GatewayAddress, host, port, secret, fingerprint)

struct Usage {
  /// Zero means that the container could not be measured.
  std::int64_t memory_bytes = 0;
  // These are totals since the container started.
  std::int64_t cpu_us = 0;
  std::int64_t read_bytes = 0;
  std::int64_t written_bytes = 0;
  std::int64_t received_bytes = 0;
  std::int64_t sent_bytes = 0;
};
TBHUB_FIELDS(Usage, memory_bytes, cpu_us, read_bytes, written_bytes, received_bytes, sent_bytes)

}  // namespace tbhub::protocol
