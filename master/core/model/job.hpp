#pragma once

#include "master/core/model/board.hpp"
#include "master/core/model/capture.hpp"

namespace tbhub::master {

constexpr int kMaxRanks = 256;

/// Ranks that are alike. Vertex AI calls them a worker pool.
struct RankGroup {
  int count = 1;
  /// Empty means the master's default.
  std::string image;
  /// These replace the image's entrypoint and its arguments.
  Strings command;
  Strings arguments;
  /// If a module is named, the packages are installed and the module is run.
  std::string module;
  Strings packages;
  Strings environment;
  // Each rank gets these resources.
  double cpus = 0;
  std::int64_t memory_bytes = 0;
  int gpus = 0;
};
TBHUB_FIELDS(RankGroup, count, image, command, arguments, module, packages, environment, cpus, memory_bytes,
             gpus)

/// Where a job writes.
struct JobPlace {
  std::string root;
  /// The job's own new folder under the root. Empty if the user named the exact folder.
  std::string folder;

  [[nodiscard]] std::string uri() const { return join_path(root, folder); }
};
TBHUB_FIELDS(JobPlace, root, folder)

/// What the user asked for. A job's spec never changes.
struct JobSpec {
  int experiment_id = 0;
  std::string experiment_name;
  int trial_id = 0;
  /// A JSON object.
  std::string params = "{}";
  std::vector<RankGroup> groups;
  /// Zero means no limit.
  Duration timeout{};
  std::string pool;
  std::string agent_id;
  int priority = 0;
  JobPlace output;
  JobPlace logs;
  /// The output and the logs both lie in the experiment's storage.
  bool inherits_storage = false;
  std::string service_account;
  /// Mounted read-only, each at its own path.
  Strings mounts;
  std::string work_dir;
  /// The paths that the job's agents must see.
  std::vector<Source> paths;
  /// The job may run only on an agent that confines it, because its owner is not an admin.
  bool needs_confinement = false;
  /// For a job that came by Vertex AI's API, these hold `projects/P/locations/L` and the JSON that the API
  /// shows.
  std::string vertex_parent;
  std::string vertex_view;

  /// For each rank, the index of its group.
  [[nodiscard]] std::vector<int> groups_by_rank() const;
  [[nodiscard]] const RankGroup& group_of(int rank) const;
  [[nodiscard]] std::int64_t total_memory() const;
  [[nodiscard]] std::int64_t total_gpus() const;

  static void stored_fields(auto& self, auto&& field) {
    field("experiment_id", self.experiment_id);
    field("experiment_name", self.experiment_name);
    field("trial_id", self.trial_id);
    field("params", self.params);
    field("groups", self.groups);
    field("timeout_us", self.timeout);
    field("pool", self.pool);
    field("agent_id", self.agent_id);
    field("priority", self.priority);
    field("output", self.output);
    field("logs", self.logs);
    field("inherits_storage", self.inherits_storage);
    field("service_account", self.service_account);
    field("mounts", self.mounts);
    field("work_dir", self.work_dir);
    field("paths", self.paths);
    field("needs_confinement", self.needs_confinement);
    field("vertex_parent", self.vertex_parent);
    field("vertex_view", self.vertex_view);
  }
};

enum class JobState : std::uint8_t { Queued, Starting, Running, Stopping, Succeeded, Failed, Cancelled };
std::string_view to_string(JobState state);

/// A point of a metric that is NaN or infinite.
struct NonFinite {
  std::string metric;
  std::int64_t step = 0;
  /// `NaN`, `Infinity` or `-Infinity`.
  std::string value;

  bool operator==(const NonFinite&) const = default;
};
TBHUB_FIELDS(NonFinite, metric, step, value)

/// A training job. Allocation N is rank N - 1, and none is ever made again.
struct Job : Task {
  std::shared_ptr<const JobSpec> spec;
  /// The exit code of the command that decided the job's end, or -1.
  int exit_code = -1;
  /// The capture with ID N is the Nth. Only the last can be open.
  std::vector<Capture> captures;
  bool is_monitored = false;
  std::optional<NonFinite> non_finite;

  [[nodiscard]] JobState state() const;
  /// Returns when the job's first rank began to run.
  [[nodiscard]] std::optional<Time> started_at() const;

  static void stored_fields(auto& self, auto&& field) {
    Task::stored_fields(self, field);
    field("config", self.spec);
    field("job_state.exit_code", self.exit_code);
    field("job_state.captures", self.captures);
    field("job_state.is_monitored", self.is_monitored);
    field.sparse("job_state.non_finite", self.non_finite);
  }
};

inline int rank_of(const Allocation& allocation) { return allocation.number - 1; }

}  // namespace tbhub::master
