#include "agent/drivers/sandbox/cgroups.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <thread>

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "common/base/time.hpp"

namespace tbhub::agent {
namespace {

constexpr std::string_view kCgroupRoot = "/sys/fs/cgroup";
constexpr Duration kEmptyingTimeout = 5s;

bool may_add_cgroups(const Path& parent) {
  return access(parent.c_str(), W_OK) == 0 && access((parent / "cgroup.procs").c_str(), W_OK) == 0;
}

void set_limit(const Path& file, std::int64_t value) {
  write_at(open_file(file, O_WRONLY), 0, std::to_string(value));
}

}  // namespace

std::optional<MemoryCgroups> MemoryCgroups::find_delegated() {
  // Each line is ID:CONTROLLERS:PATH, and that of version 2 names no controllers.
  const std::string lines = read_file("/proc/self/cgroup");
  for (const std::string_view line : split(lines, '\n')) {
    const std::string_view rest = line.substr(line.find(':') + 1);
    const std::string_view controllers = rest.substr(0, rest.find(':'));
    const Path own = Path(rest.substr(controllers.size() + 1)).relative_path();
    if (controllers == "memory" && may_add_cgroups(Path(kCgroupRoot) / "memory" / own))
      return MemoryCgroups(Path(kCgroupRoot) / "memory" / own, false);
    const Path parent = Path(kCgroupRoot) / own.parent_path();
    // The agent's own cgroup has this file if its parent gives its children memory limits. Root can write
    // to any parent, so for root that is no sign of delegation.
    if (controllers.empty() && geteuid() != 0 && !own.empty() && may_add_cgroups(parent) &&
        exists(Path(kCgroupRoot) / own / "memory.max"))
      return MemoryCgroups(parent, true);
  }
  return std::nullopt;
}

void MemoryCgroups::create(const std::string& id, std::int64_t memory_bytes) const {
  const Path folder = folder_of(id);
  if (mkdir(folder.c_str(), 0755) != 0) throw_errno("cannot make the cgroup " + folder.string());
  set_limit(folder / (is_version_2_ ? "memory.max" : "memory.limit_in_bytes"), memory_bytes);
  // Version 1 limits memory and swap together. A kernel that does not count swap has neither file.
  const Path swap = folder / (is_version_2_ ? "memory.swap.max" : "memory.memsw.limit_in_bytes");
  if (exists(swap)) set_limit(swap, is_version_2_ ? 0 : memory_bytes);
}

bool MemoryCgroups::has_run_out_of_memory(const std::string& id) const {
  constexpr std::string_view kKills = "oom_kill ";
  const Path file = folder_of(id) / (is_version_2_ ? "memory.events" : "memory.oom_control");
  const std::string counts = exists(file) ? read_file(file) : "";
  return std::ranges::any_of(split(counts, '\n'), [&](std::string_view line) {
    return line.starts_with(kKills) && parse_integer(line.substr(kKills.size())) > 0;
  });
}

void MemoryCgroups::remove(const std::string& id) const {
  const Time deadline = now() + kEmptyingTimeout;
  while (rmdir(folder_of(id).c_str()) != 0 && errno != ENOENT) {
    if (errno != EBUSY || now() > deadline) throw_errno("cannot remove the cgroup " + folder_of(id).string());
    std::this_thread::sleep_for(5ms);
  }
}

}  // namespace tbhub::agent
