#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/protocol/account.hpp"
#include "common/protocol/source.hpp"

/// What an allocation is to run, and what becomes of it.
namespace tbhub::protocol {

/// What `deploy/build-image` builds. It is never pulled: the name is ours in no registry.
constexpr std::string_view kDefaultImage = "tbhub-tensorboard:latest";

struct Mount {
  std::string host_path;
  std::string container_path;
  bool read_only = true;
  /// The operator's own, which need not lie in the allowed paths.
  bool trusted = false;

  bool operator==(const Mount&) const = default;
};

struct AllocationSpec {
  std::string id;
  std::string task_id;
  std::vector<SourceSpec> sources;
  Strings allowed_paths;
  std::string image;
  bool force_pull = false;
  Strings tensorboard_args;
  /// `NAME=value` pairs. Of two with one name, the later counts.
  Strings environment;
  std::vector<Mount> mounts;
  Strings writable_paths;
  std::int64_t memory_bytes = 0;
  double cpus = 0;
  int max_processes = 0;
  std::int64_t pull_timeout_ms = 0;
  std::int64_t start_timeout_ms = 0;
  /// With whose rights its paths are read.
  UnixAccount account;
  /// What placement counts of its limit.
  std::int64_t reserved_bytes = 0;
  /// Whose share of the agent it uses. Zero if it has the agent to itself.
  int owner_id = 0;
};

enum class Phase : std::uint8_t { Pulling, Starting, Running, Exited };

enum class ExitCause : std::uint8_t {
  Stopped,
  /// It never served, and another try would end the same way.
  StartFailed,
  Crashed,
  OutOfMemory,
  /// A job's command succeeded.
  Finished,
  /// It could not run for a reason that lies with its agent and may pass, such as a full disk.
  AgentFault,
};

struct Exit {
  ExitCause cause = ExitCause::Stopped;
  std::string message;
  /// Of a job's command, or -1.
  int code = -1;
};

enum class LogLevel : std::uint8_t { Info, Warning, Error };

/// Past its limit, an allocation's log keeps half of that from its beginning, and half from its end.
constexpr std::int64_t kMaxBoardLogBytes = 4 * kMiB;
constexpr std::int64_t kMaxRankLogBytes = 32 * kMiB;

struct LogLine {
  std::int64_t time_us = 0;
  LogLevel level = LogLevel::Info;
  std::string text;
};

/// How masters reach a board.
struct GatewayAddress {
  std::string host;
  /// Zero means that there is none.
  int port = 0;
  std::string secret;
  /// Of its certificate. Empty if it speaks no TLS.
  std::string fingerprint;
};

struct Usage {
  /// Zero if it could not be measured.
  std::int64_t memory_bytes = 0;
  // Since the container started.
  std::int64_t cpu_us = 0;
  std::int64_t read_bytes = 0;
  std::int64_t written_bytes = 0;
  std::int64_t received_bytes = 0;
  std::int64_t sent_bytes = 0;
};

}  // namespace tbhub::protocol
