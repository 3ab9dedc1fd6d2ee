#pragma once

#include <map>

#include "master/core/model/board.hpp"

namespace tbhub::master {

struct Pool {
  int max_boards_per_agent = 100;
  Duration agent_reconnect_wait = 25s;
};

struct ContainerDefaults {
  std::string image{protocol::kDefaultImage};
  bool force_pull = false;
  std::int64_t memory = 4 * kGiB;
  std::int64_t max_memory = 16 * kGiB;
  std::int64_t memory_reservation = 256 * kMiB;
  double cpus = 2;
  int max_processes = 1024;
  Duration pull_timeout = 30min;
  Duration start_timeout = 120s;
  Strings environment;
  std::vector<protocol::Mount> mounts;
  protocol::RegistryLogin registry_login;

  /// Returns a task's own login or else the operator's, but neither unless it is for the image's registry.
  [[nodiscard]] protocol::RegistryLogin login_for(std::string_view image_name,
                                                  const protocol::RegistryLogin& own = {}) const;
};

/// Determined's `checkpoint_storage`. All fields are empty if there is none.
struct Storage {
  std::string type;
  /// The `host_path` or `container_path`. Empty for an object store.
  std::string path;
  /// Where agents find the storage.
  std::string root;
};

/// Maps an entry of a list to the workspaces that it is limited to. An entry that is not here is open to all.
using Limits = std::map<std::string, Strings>;

/// Stands for the name of a board's owner, in a path or a store's prefix.
constexpr std::string_view kUserPlaceholder = "{user}";

/// An identity that a job may take on.
struct ServiceAccount {
  /// The name may be a pattern.
  std::string name;
  /// These users, and jobs in these workspaces, may use the account. If both lists are empty, everybody may.
  Strings users;
  Strings workspaces;
  /// The job gets these stores' credentials. Without any, the agent writes for the job through the master's
  /// stores.
  std::vector<protocol::Store> stores;
};

/// Limits on jobs that have not ended. An absent field sets no limit.
struct JobQuota {
  std::optional<std::int64_t> jobs;
  std::optional<std::int64_t> gpus;
};

struct JobRules {
  bool enabled = false;
  /// The storage of an experiment that a job begins, unless the job names one.
  std::string output;
  /// Zero means no limit.
  Duration max_runtime{};
  std::vector<ServiceAccount> service_accounts;
  /// For `tbhub dev`: a job may take any allowed folder for its output, writable or not.
  bool writes_anywhere = false;
  JobQuota user_quota;
  JobQuota workspace_quota;
};

struct UploadRules {
  /// A path that all agents share, or a store's URI. Empty if uploads are off.
  std::string storage;
  /// Zero means no limit.
  std::int64_t quota_per_user = 50 * kGiB;
};

/// The operator's rules for boards and jobs. `Permissions` works out what they allow to whom.
struct Policy {
  /// Zero means never.
  Duration tensorboard_timeout = 300s;
  /// How long a visible tab that nobody touches keeps its board awake. Zero means for ever.
  Duration untouched_tab_timeout = 12h;
  bool wake_on_request = true;
  Strings allowed_paths;
  /// Where boards may have writable mounts.
  Strings writable_paths;
  Strings allowed_images;
  std::vector<protocol::Store> stores;
  Limits path_limits;
  Limits image_limits;
  Limits store_limits;
  Limits pool_limits;
  /// This storage need not be in the allowed paths, because a board may enter the folders of its own
  /// experiments there.
  Storage default_storage;
  protocol::Store default_storage_store;
  /// The Unix account of users who are linked to none.
  protocol::UnixAccount default_account;
  /// Such users first get the Unix account of their own name, if there is one.
  bool has_accounts_by_name = false;
  /// Each board has an origin of its own in the browser.
  bool isolates_boards = false;
  Quota user_quota;
  Quota workspace_quota;
  JobRules jobs;
  UploadRules uploads;
  ContainerDefaults defaults;
  std::map<std::string, Pool> pools{{"default", {}}};
  std::string default_pool = "default";
  int default_priority = 42;
  /// Fill the fullest agent first, instead of spreading boards out.
  bool pack = false;

  /// Returns the defaults for a pool that has been removed from the config.
  [[nodiscard]] Pool pool(const std::string& name) const;
  /// Throws, naming the pools, if there is no such pool.
  void require_pool(const std::string& name) const;

  /// Returns the store with the longest prefix that covers the URI, whomever it is limited to, or an empty
  /// store.
  [[nodiscard]] protocol::Store own_store_for(std::string_view uri) const;

  [[nodiscard]] Duration idle_timeout(const Board& board) const;
  [[nodiscard]] std::string image(const Board& board) const;
  /// Each list holds the operator's defaults, and then the board's own entries.
  [[nodiscard]] Strings environment(const Board& board) const;
  [[nodiscard]] std::vector<protocol::Mount> mounts(const Board& board) const;
  [[nodiscard]] std::int64_t memory_limit(const Board& board) const;
  /// Returns all that an agent needs to start the board's container, except IDs, sources and rights.
  [[nodiscard]] protocol::AllocationSpec container_for(const Board& board) const;
  /// Returns what placement counts for a memory limit: the same share of it as the defaults reserve.
  [[nodiscard]] std::int64_t memory_reservation(std::int64_t limit) const;
  [[nodiscard]] bool was_dead_before(const Board& board, Time time) const {
    return board.ended_at && *board.ended_at < time && !is_asleep(board) && !board.keeps_upload();
  }
  /// Whether a request would start the board.
  [[nodiscard]] bool is_asleep(const Board& board) const {
    return wake_on_request && board.exit_reason == ExitReason::Idle;
  }
};

}  // namespace tbhub::master
