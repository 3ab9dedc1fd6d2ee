#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/base/error.hpp"
#include "common/base/paths.hpp"
#include "master/core/model/task.hpp"

namespace tbhub::master {

constexpr std::size_t kMaxSources = 256;

/// Where a path was found. Until the path is found anywhere, any agent whose roots cover it will do.
struct Location {
  bool shared = false;
  /// The agents that have the path on a disk of their own.
  Strings agents;

  [[nodiscard]] bool found() const { return shared || !agents.empty(); }
  bool operator==(const Location&) const = default;
};

/// By path.
using Locations = std::map<std::string, Location>;

/// An upload's URI is this and the ID of the board that keeps it. Only orders name its place in the storage.
constexpr std::string_view kUploadScheme = "upload://";

/// A folder, a prefix in a store, an upload or an experiment.
struct Source {
  std::string name;
  /// For a glob, this is the part before the pattern. An experiment with only stored metrics has no URI.
  std::string uri;
  Location location;
  int experiment_id = 0;
  /// An empty list means all trials, now and later.
  std::vector<int> trial_ids;
  /// The experiment's folder in its storage, if it has any.
  std::string experiment_path;
  std::string glob;
  /// Patterns for the names of runs.
  Strings include;
  Strings exclude;
  /// The master chose the name, which then changes with the other sources.
  bool has_default_name = false;
  /// Whose the experiment or the upload is.
  Ownership ownership;
  /// The user with whose rights an experiment's `uri` is read.
  int placed_by = 0;
  /// Who added a folder or a prefix, if not the board's owner. The source shows only what both users may see.
  int added_by = 0;
  /// The upload is a snapshot.
  bool is_snapshot = false;
  /// The snapshot is still being copied, or its copy has failed.
  bool is_incomplete = false;

  /// Whether the board's agent must see `uri`. Any agent can read a store.
  [[nodiscard]] bool is_path() const { return uri.starts_with('/'); }
  [[nodiscard]] bool is_upload() const { return uri.starts_with(kUploadScheme); }
  [[nodiscard]] std::string upload_id() const { return is_upload() ? uri.substr(kUploadScheme.size()) : ""; }
  [[nodiscard]] std::string full_uri() const { return join_path(uri, glob); }

  static void stored_fields(auto& self, auto&& field) {
    field("name", self.name);
    field("uri", self.uri);
    field("shared", self.location.shared);
    field("agents", self.location.agents);
    field.sparse("glob", self.glob);
    field.sparse("include", self.include);
    field.sparse("exclude", self.exclude);
    field.sparse("has_default_name", self.has_default_name);
    field.sparse("added_by", self.added_by);
    field.sparse("is_snapshot", self.is_snapshot);
    field.sparse("is_incomplete", self.is_incomplete);
    const bool is_experiment = self.experiment_id != 0;
    field("experiment_id", self.experiment_id, is_experiment);
    field("trial_ids", self.trial_ids, is_experiment);
    field("experiment_path", self.experiment_path, is_experiment);
    field("experiment_owner_id", self.ownership.owner_id, is_experiment || self.is_upload());
    field("experiment_workspace_id", self.ownership.workspace_id, is_experiment || self.is_upload());
    field("placed_by", self.placed_by, is_experiment);
  }
};

/// Returns the sources as they are once these trials of the experiment are gone. An empty `trial_ids` means
/// the experiment itself.
std::vector<Source> without_trials(std::vector<Source> sources, int experiment_id,
                                   const std::vector<int>& trial_ids);

/// What the user asked for. An empty or zero field follows the master's config, also when that changes.
struct BoardConfig {
  std::string description;
  std::optional<Duration> idle_timeout;
  /// Zero means no limit.
  Duration max_runtime{};
  Strings tensorboard_args;
  std::string image;
  bool force_pull = false;
  protocol::RegistryLogin registry_login;
  std::int64_t memory_bytes = 0;
  std::string agent_id;
  Strings environment;
  std::vector<protocol::Mount> mounts;
  /// An agent that does not isolate boards would give its own rights to whoever sets the environment, so only
  /// an admin's environment may run there.
  bool needs_container = false;
  // The pool and the priority are always set.
  std::string pool;
  int priority = 0;

  static void stored_fields(auto& self, auto&& field) {
    field("pool", self.pool);
    field("priority", self.priority);
    // A new field must be sparse too, or it changes the fingerprints of existing boards.
    field.sparse("description", self.description);
    field.sparse("idle_timeout_us", self.idle_timeout);
    field.sparse("max_runtime_us", self.max_runtime);
    field.sparse("tensorboard_args", self.tensorboard_args);
    field.sparse("image", self.image);
    field.sparse("force_pull", self.force_pull);
    field.sparse("registry_login", self.registry_login);
    field.sparse("memory_bytes", self.memory_bytes);
    field.sparse("agent_id", self.agent_id);
    field.sparse("environment", self.environment);
    field.sparse("mounts", self.mounts);
    field.sparse("needs_container", self.needs_container);
  }
};

struct Board : Task {
  std::vector<Source> sources;
  BoardConfig config;
  /// Launches that ask for the same thing have the same fingerprint.
  std::string fingerprint;
  Time last_activity;
  /// The crashes since the board last ran steadily.
  int crashes = 0;
  /// The limit after an out-of-memory exit, or 0.
  std::int64_t raised_memory = 0;
  /// How long the board's ended allocations have run since a person last started it.
  Duration runtime{};
  /// The board has had a share link.
  bool was_shared = false;

  // Not stored.
  std::vector<protocol::SourceStatus> source_statuses;
  /// When this master first knew the board to be running.
  Time watched_since;
  /// The agent that has the board's sources cached.
  std::string last_agent_id;
  /// The agent on which the board has just failed.
  std::string failed_agent_id;
  /// Why the last request could not wake the board, and when that was.
  std::optional<Error> wake_refusal;
  Time wake_refused_at;

  [[nodiscard]] const Allocation& current() const { return allocations.back(); }
  Allocation& current() { return allocations.back(); }
  /// Returns the allocation that requests go to, or null.
  [[nodiscard]] const Allocation* routed() const;
  [[nodiscard]] bool at_rest() const { return current().state == AllocationState::Terminated; }
  /// Whether this is the board of an upload or a snapshot, which has its name and ends with it.
  [[nodiscard]] bool keeps_upload() const { return !sources.empty() && sources.front().upload_id() == id; }
  [[nodiscard]] bool is_snapshot() const { return keeps_upload() && sources.front().is_snapshot; }
  [[nodiscard]] bool is_incomplete() const { return !sources.empty() && sources.front().is_incomplete; }
  /// Throws for a snapshot that has only a part of its logs, which a reader would take for all of them.
  void require_complete() const;
  [[nodiscard]] bool has_other_viewers() const { return was_shared || workspace_id != kDefaultWorkspaceId; }
  [[nodiscard]] protocol::SourceStatus status_of(const Source& source) const;
  /// Returns the status of the source that has been stale the longest, or null if the board is not running or
  /// has none.
  [[nodiscard]] const protocol::SourceStatus* stalest() const;
  /// Returns the user's description, or else one made from the sources.
  [[nodiscard]] std::string description() const;

  static void stored_fields(auto& self, auto&& field) {
    Task::stored_fields(self, field);
    field("sources", self.sources);
    field("config", self.config);
    field("fingerprint", self.fingerprint);
    field("last_activity", self.last_activity);
    field("crashes", self.crashes);
    field("raised_memory", self.raised_memory);
    field("runtime_us", self.runtime);
    field("was_shared", self.was_shared);
    field.unstored(self.source_statuses, self.watched_since, self.last_agent_id, self.failed_agent_id,
                   self.wake_refusal, self.wake_refused_at);
  }
};

}  // namespace tbhub::master
