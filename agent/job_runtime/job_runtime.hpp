#pragma once

#include "agent/runtime/runtime.hpp"
#include "agent/sync/paths/identity.hpp"
#include "common/http/url.hpp"
#include "common/protocol/job.hpp"

namespace tbhub::agent {

/// Where every rank finds its folder for event files.
constexpr std::string_view kJobLogsMount = "/tmp/tensorboard";

/// All that it takes to start one rank of a job.
struct RankContainer {
  /// With its whole environment, and the real paths of all its mounts.
  protocol::AllocationSpec spec;
  protocol::RankSpec rank;
  Identity user;
  /// The master and the stores.
  std::vector<http::Address> services;
  /// A folder to put before those of whatever `PYTHONPATH` it would have, or empty.
  std::string python_path;
};

/// Runs the ranks of jobs, as `Runtime` runs boards and by the same rules.
class JobRuntime {
 public:
  virtual ~JobRuntime() = default;

  /// Whether it keeps a job from this machine's files and services.
  [[nodiscard]] virtual bool is_confining() const = 0;
  /// Whether a rank has a filesystem and a network of its own, or sees this machine's.
  [[nodiscard]] virtual bool has_containers() const = 0;
  /// Gets the image.
  virtual void prepare(const protocol::AllocationSpec& spec, const Runtime::Progress& progress,
                       const std::stop_token& stop) = 0;
  /// The command cannot begin before `committing` has returned.
  virtual void start(const RankContainer& container, const std::function<void()>& committing) = 0;
  /// Whether a `start` is known to have stopped short of running the command, so that another is safe.
  virtual bool is_unstarted(const std::string& id) = 0;
  virtual std::optional<Ending> follow(const std::string& id, Time since, const Runtime::Output& output,
                                       const std::stop_token& stop) = 0;
  /// Sends SIGTERM, or else SIGKILL.
  virtual void signal(const std::string& id, bool is_polite) = 0;
  virtual protocol::Usage usage(const std::string& id) = 0;
  virtual void remove(const std::string& id) = 0;
};

/// The rank's variables between these two sets.
Strings environment_of(const RankContainer& container, const Strings& usual, const Strings& fixed);
/// The name of a rank in its container's network.
std::string rank_host_name(const std::string& task_id, int rank);
/// The name by which a container reaches what the agent reaches as `host`.
std::string host_in_container(const std::string& host);

/// `network` is the operator's own, for ranks on several agents, or empty.
std::unique_ptr<JobRuntime> make_docker_jobs(RuntimeOwner owner, const std::string& socket,
                                             std::string network);
std::unique_ptr<JobRuntime> make_process_jobs(RuntimeOwner owner, const std::string& python);

}  // namespace tbhub::agent
