#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>

#include "agent/drivers/container.hpp"
#include "common/base/time.hpp"
#include "common/base/unsafe_choice.hpp"
#include "common/protocol/agent_info.hpp"

namespace tbhub::agent {

constexpr std::size_t kMaxOutputLineBytes = 4096;

struct Ending {
  /// 128 plus the number of a fatal signal. It is absent if the container ended out of the agent's sight.
  std::optional<int> code;
  bool out_of_memory = false;
};

/// Runs the containers of boards, and of ranks if its `DriverType` says so. Users call it the runtime.
///
/// A container is known only by the ID of its spec, so following one that an earlier agent started is all it
/// takes to adopt it. Calls block, may come from many threads, and throw errors that are written for the
/// allocation's owner.
class Driver {
 public:
  using Progress = std::function<void(std::string_view line)>;
  using Output = std::function<void(Time time, std::string_view line)>;

  virtual ~Driver() = default;

  [[nodiscard]] virtual protocol::Capabilities capabilities() const = 0;
  /// Returns whether a rank is kept from this machine's files and services.
  [[nodiscard]] virtual bool confines_jobs() const { return false; }

  /// Gets the image. Only the container's spec and rank are filled in yet.
  virtual void prepare(const Container& /*container*/, const Progress& /*progress*/,
                       const std::stop_token& /*stop*/) {}
  /// Does all of a start that cannot run the command. It replaces whatever an interrupted start left behind.
  virtual void create(const Container& /*container*/) {}
  virtual void start(const Container& container) = 0;
  /// Returns whether it is safe to create and start the container again, after an interrupted start. For a
  /// rank, the command must be known not to have begun.
  virtual bool is_unstarted(const std::string& /*id*/) { return false; }
  /// Passes on the output after `since` until the container ends. Returns nothing if asked to stop first.
  virtual std::optional<Ending> follow(const std::string& id, Time since, const Output& output,
                                       const std::stop_token& stop) = 0;
  /// Sends a rank SIGTERM, or SIGKILL if it is not graceful.
  virtual void signal(const std::string& /*id*/, bool /*is_graceful*/) {}
  /// Kills and deletes the container, if there is one.
  virtual void remove(const std::string& id) = 0;

  /// Returns whether the name of the container's image has come to mean another image.
  virtual bool is_outdated(const std::string& /*id*/) { return false; }
  virtual protocol::Usage usage(const std::string& /*id*/) { return {}; }
  /// Returns the IDs of the containers that could be orphans. They are of this agent and cluster alone.
  virtual Strings list() { return {}; }
};

/// What a driver knows of its agent.
struct DriverSettings {
  std::string agent_id;
  /// The cluster's ID is known once the master has been met, which is before any container starts.
  std::function<std::string()> cluster_id;
  Path state_dir;
  // These three are as in the agent's config.
  std::string docker_socket;
  std::string python;
  std::string job_network;

  [[nodiscard]] bool is_rank(const std::string& id) const { return exists(ranks_folder(state_dir) / id); }
};

/// What `tbhub doctor` says of a driver that works.
struct DriverHealth {
  std::string summary;
  std::optional<UnsafeChoice> warning;
};

/// One value of `container_runtime`. The folder of each driver defines one, and `registry.cpp` lists them.
struct DriverType {
  std::string name;
  bool runs_jobs = false;
  /// Boards run in the agent's `python`, and not in an image.
  bool uses_host_python = false;
  /// This is set if the driver is itself an unsafe choice.
  std::optional<UnsafeChoice> risk;
  /// Both functions throw if the driver cannot work on this machine.
  std::unique_ptr<Driver> (*make)(const DriverSettings& settings) = nullptr;
  DriverHealth (*check)(const DriverSettings& settings) = nullptr;
  /// What `tbhub doctor` advises if `check` throws.
  std::string fix;
};

}  // namespace tbhub::agent
