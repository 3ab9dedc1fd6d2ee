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
};

/// Determined's `checkpoint_storage`. All is empty where there is none.
struct Storage {
  std::string type;
  /// Its `host_path` or `container_path`. Empty for an object store.
  std::string path;
  /// Where agents find it.
  std::string root;
};

/// The names of the workspaces to which an entry of a list is limited. An entry that is not here is for all.
using Limits = std::map<std::string, Strings>;

/// Stands for the name of a board's owner, in a path or a store's prefix.
constexpr std::string_view kUserPlaceholder = "{user}";

/// An identity that a job may take on.
struct ServiceAccount {
  /// May be a pattern.
  std::string name;
  /// Who may use it: these users, and jobs in these workspaces. With neither, everybody.
  Strings users;
  Strings workspaces;
  /// The job gets their credentials. With none, the agent writes for it with those of the master's stores.
  std::vector<protocol::Store> stores;
};

/// On jobs that have not ended. What is absent has no limit.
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

/// The operator's rules for boards and jobs. `Allowance` works out what they allow to whom.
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
  /// It need not be allowed: a board is let into the folders of its own experiments there.
  Storage default_storage;
  protocol::Store default_storage_store;
  /// For users who are linked to none.
  protocol::UnixAccount default_account;
  /// Before that, they get the account that has their name.
  bool has_accounts_by_name = false;
  /// Each board has an origin of its own in the browser.
  bool isolates_boards = false;
  Quota user_quota;
  Quota workspace_quota;
  JobRules jobs;
  ContainerDefaults defaults;
  std::map<std::string, Pool> pools{{"default", {}}};
  std::string default_pool = "default";
  int default_priority = 42;
  /// Fill the fullest agent first, instead of spreading boards out.
  bool pack = false;

  /// The defaults, for a pool that has been removed from the config.
  [[nodiscard]] Pool pool(const std::string& name) const;
  /// Throws, naming the pools, if there is no such pool.
  void require_pool(const std::string& name) const;

  [[nodiscard]] Duration idle_timeout(const Board& board) const;
  [[nodiscard]] std::string image(const Board& board) const;
  /// The defaults' and then the board's.
  [[nodiscard]] Strings environment(const Board& board) const;
  [[nodiscard]] std::vector<protocol::Mount> mounts(const Board& board) const;
  [[nodiscard]] std::int64_t memory_limit(const Board& board) const;
  /// All that an agent needs to start its container, but for IDs, sources and rights.
  [[nodiscard]] protocol::AllocationSpec container_for(const Board& board) const;
  /// What placement counts for a limit: the default's share of it.
  [[nodiscard]] std::int64_t memory_reservation(std::int64_t limit) const;
  [[nodiscard]] bool was_dead_before(const Board& board, Time time) const {
    return board.ended_at && *board.ended_at < time && !is_asleep(board);
  }
  /// Whether a request would start it.
  [[nodiscard]] bool is_asleep(const Board& board) const {
    return wake_on_request && board.exit_reason == ExitReason::Idle;
  }
};

}  // namespace tbhub::master
