#include "agent/drivers/kubernetes/kept_cache.hpp"

#include <sys/stat.h>

#include <thread>

#include "common/base/error.hpp"
#include "common/base/time.hpp"

namespace tbhub::agent::kubernetes {
namespace {

constexpr Duration kKeptFor = 14 * 24h;
/// Each pod adds one board's folder at most, so this many deletions keep up without holding up a launch.
constexpr int kDeletionsPerPod = 2;
/// A pod that is being deleted has a second to end.
constexpr Duration kHandOverTimeout = 3s;

/// Returns false if the folder is in use, or belongs to another user.
bool delete_unless_locked(const Path& folder) try {
  {
    const Fd lock = try_lock(folder / "lock");
    if (!lock) return false;
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      if (entry.path().filename() != "lock") std::filesystem::remove_all(entry.path());
    }
  }
  // NFS cannot delete a folder while one of its files is open.
  return std::filesystem::remove_all(folder) > 0;
} catch (const std::system_error&) {
  return false;
}

bool is_long_unused(const Path& board_folder) {
  struct stat status{};
  // Each pod changes this folder when it starts.
  return stat((board_folder / "pods").c_str(), &status) == 0 &&
         system_time() - from_micros(status.st_mtime * std::micro::den) > kKeptFor;
}

}  // namespace

Path pod_folder_in(const Path& board_folder, const std::string& allocation_id) {
  return board_folder / "pods" / allocation_id;
}

KeptCache::KeptCache(const Path& board_folder, const std::string& allocation_id) {
  const Path own = pod_folder_in(board_folder, allocation_id);
  own_lock_ = try_lock(own / "lock");
  for (const Time limit = now() + kHandOverTimeout; now() < limit; std::this_thread::sleep_for(50ms)) {
    cache_lock_ = try_lock(board_folder / "lock");
    if (cache_lock_) break;
  }
  cache_ = (cache_lock_ ? board_folder : own) / "cache";
  for (const auto& entry : std::filesystem::directory_iterator(own.parent_path())) {
    if (entry.path() != own) delete_unless_locked(entry.path());
  }
}

void prepare_kept_cache(const Path& board_folder, const std::string& allocation_id) {
  try {
    create_directories(pod_folder_in(board_folder, allocation_id));
    // Others may pass but not list, because the kubelet may be squashed to nobody on a network filesystem.
    permissions(board_folder, std::filesystem::perms::owner_all | std::filesystem::perms::others_exec);
  } catch (const std::system_error& error) {
    throw Error(Code::FailedPrecondition,
                "cannot write on the agent's kubernetes.cache_claim ({}); give its top folder mode 1777",
                error.code().message());
  }
  int deletions = 0;
  for (const auto& entry : std::filesystem::directory_iterator(board_folder.parent_path())) {
    if (is_long_unused(entry.path()) && delete_unless_locked(entry.path()) && ++deletions == kDeletionsPerPod)
      return;
  }
}

}  // namespace tbhub::agent::kubernetes
