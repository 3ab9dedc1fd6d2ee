#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>

#include "common/base/files.hpp"
#include "common/base/time.hpp"
#include "common/protocol/allocation.hpp"

namespace tbhub::agent {

constexpr std::size_t kMaxOutputLineBytes = 4096;

/// Where a board's container finds its two folders.
constexpr std::string_view kControlMount = "/tbhub/control";
constexpr std::string_view kLogsMount = "/tbhub/logs";

/// An allocation's files on the host.
struct AllocationFolder {
  Path root;

  /// The two that the board may read.
  [[nodiscard]] Path control() const { return root / "control"; }
  [[nodiscard]] Path logs() const { return root / "logs"; }
  [[nodiscard]] Path board_socket() const { return root / "board.sock"; }
};

struct Ending {
  /// 128 plus the number of a fatal signal. Absent if it ended out of the agent's sight.
  std::optional<int> code;
  bool out_of_memory = false;
};

/// Runs launchers. A container is known only by the ID of the spec that it was started with, so following one
/// that an earlier agent started is all it takes to adopt it. Calls block, may come from many threads, and
/// throw errors written for the board's owner; `Code::Unavailable` marks one that may pass.
class Driver {
 public:
  using Progress = std::function<void(std::string_view line)>;
  using Output = std::function<void(Time time, std::string_view line)>;

  virtual ~Driver() = default;
  /// Gets the image.
  virtual void prepare(const protocol::AllocationSpec& spec, const Progress& progress,
                       const std::stop_token& stop) = 0;
  /// Replaces whatever an interrupted start left behind.
  virtual void start(const protocol::AllocationSpec& spec) = 0;
  /// Passes on the output after `since` until the container ends. Gives nothing if asked to stop first.
  virtual std::optional<Ending> follow(const std::string& id, Time since, const Output& output,
                                       const std::stop_token& stop) = 0;
  /// Whether the name of its image has come to mean another.
  virtual bool is_outdated(const std::string& /*id*/) { return false; }
  virtual protocol::Usage usage(const std::string& id) = 0;
  /// Kills and deletes the container, if there is one.
  virtual void remove(const std::string& id) = 0;
  /// The IDs of the containers, of this agent and cluster alone.
  virtual Strings list() = 0;
};

/// The variables, with only the last of each name.
Strings merged_environment(const Strings& usual, const Strings& asked, const Strings& fixed);

/// A board's in a container, whose scratch folder is `/tmp`.
Strings container_environment(const protocol::AllocationSpec& spec);

/// What a runtime knows of its agent.
struct RuntimeOwner {
  std::string agent_id;
  /// Known once the master has been met, which is before any container starts.
  std::function<std::string()> cluster_id;
  /// Holds one `AllocationFolder` for each container, named by its ID.
  Path allocations;
};

/// Both throw if they cannot work on this machine.
std::unique_ptr<Driver> make_docker_runtime(RuntimeOwner owner, const std::string& socket);
std::unique_ptr<Driver> make_process_runtime(RuntimeOwner owner, const std::string& python);

}  // namespace tbhub::agent
