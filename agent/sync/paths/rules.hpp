#pragma once

#include <sys/stat.h>

#include "agent/sync/paths/identity.hpp"
#include "common/base/files.hpp"
#include "common/protocol/allocation.hpp"
#include "common/protocol/path_status.hpp"

/// Users can write to the paths that they name. So the agent checks the real path of each file that it has
/// opened, not the name that led there, and no symlink or race takes it outside the rules.
namespace tbhub::agent {

/// What a board may reach on this machine.
struct PathRules {
  Strings allowed;
  /// The agent's own state folder, which holds other people's boards.
  std::string hidden;
  protocol::UnixAccount account;

  bool operator==(const PathRules&) const = default;
};

/// The rules, with the symlinks in the operator's own paths resolved.
class ResolvedRules {
 public:
  /// Allows nothing.
  ResolvedRules() = default;
  explicit ResolvedRules(const PathRules& rules);
  [[nodiscard]] bool hides(std::string_view real_path) const;
  [[nodiscard]] bool allows(std::string_view real_path) const;

 private:
  Strings allowed_;
  Strings hidden_;
};

/// Opens a folder for reading, or says why not.
protocol::PathStatus open_folder(const std::string& path, const ResolvedRules& resolved_rules, Fd& folder);
protocol::PathStatus check_path(const std::string& folder, const PathRules& rules);
/// Returns the mounts with their real host paths. Throws if a user's mount is missing or leads outside the
/// rules.
std::vector<protocol::Mount> resolve_mounts(const protocol::AllocationSpec& spec, const std::string& hidden);

/// Resolves the symlinks in the trusted part of a path, which ends at `protocol::kUntrustedFrom`.
std::string resolved(const std::string& path);
/// Resolves a path's symlinks up to the first untrusted one. A symlink is trusted if only the operator, root
/// or the user as whom this thread opens files could have made it.
std::string resolved_for_owner(const std::string& path, const PathRules& rules);

std::string real_path_of(const Fd& file);
struct stat status_of(const Fd& file);
bool is_gone(int error);

std::string missing_message(const std::string& path);
std::string unreadable_message(const std::string& path, int error);
/// Returns advice for the user as whom this thread opens files.
std::string how_to_grant_access();
std::string forbidden_message(const std::string& path);

}  // namespace tbhub::agent
