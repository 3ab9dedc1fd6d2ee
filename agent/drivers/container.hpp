#pragma once

#include <optional>

#include "agent/sync/paths/identity.hpp"
#include "common/base/files.hpp"
#include "common/http/url.hpp"
#include "common/protocol/allocation.hpp"
#include "common/protocol/job.hpp"

/// What a driver is asked to run, and where its files are.
namespace tbhub::agent {

/// Where a board's container finds its two folders.
constexpr std::string_view kControlMount = "/tbhub/control";
constexpr std::string_view kLogsMount = "/tbhub/logs";
constexpr std::string_view kLauncherName = "launcher.py";
/// Where every rank finds its folder for event files.
constexpr std::string_view kJobLogsMount = "/tmp/tensorboard";

/// These two hold a folder for each container, which is named by its ID.
inline Path boards_folder(const Path& state_dir) { return state_dir / "allocations"; }
inline Path ranks_folder(const Path& state_dir) { return state_dir / "jobs"; }

/// A board's files on the host.
struct BoardFolder {
  Path root;
  /// The tree is made of hard links, so it lies here if the cache is on another filesystem than `root`.
  Path beside_cache;

  // The board may read these two.
  [[nodiscard]] Path control() const { return root / "control"; }
  [[nodiscard]] Path logs() const { return (beside_cache.empty() ? root : beside_cache) / "logs"; }

  [[nodiscard]] Path scratch() const { return logs().parent_path() / "scratch"; }
  [[nodiscard]] Path board_socket() const { return root / "board.sock"; }
};

struct Container {
  /// The mounts have their real paths, and a rank's environment is whole.
  protocol::AllocationSpec spec;
  /// This is absent for a board, which uses none of the fields below.
  std::optional<protocol::RankSpec> rank;
  Identity user;
  /// The addresses of the master and the stores.
  std::vector<http::Address> services;
  /// A folder to put before those of whatever `PYTHONPATH` the rank would have, or empty.
  std::string python_path;
};

/// Returns what a board's Python is run with, given where the board sees its two folders.
Strings launcher_arguments(const Path& control = kControlMount, const Path& logs = kLogsMount);

/// Returns the variables with only the last of each name.
Strings merged_environment(const Strings& defaults, const Strings& asked, const Strings& fixed);
/// Returns the variables of a board that has a filesystem of its own, with `/tmp` as its scratch folder.
Strings container_environment(const protocol::AllocationSpec& spec);
/// Returns a rank's variables, which override the defaults but not the fixed ones.
Strings rank_environment(const Container& container, const Strings& defaults, const Strings& fixed);

/// Returns the name of a rank in its container's network.
std::string rank_host_name(const std::string& task_id, int rank);
/// Returns the name by which a container reaches what the agent reaches as `host`.
std::string host_in_container(const std::string& host);

}  // namespace tbhub::agent
