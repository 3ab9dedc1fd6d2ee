#include "agent/job/uploads/walk.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "agent/sync/paths/rules.hpp"
#include "common/base/paths.hpp"

namespace tbhub::agent {
namespace {

struct Walk {
  const std::function<void(const FoundFile&)>& visit;
  int entries_left = kMaxJobFiles;
  bool is_whole = true;

  void enter(const Fd& folder, const std::string& path, int depth) {
    Strings names;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder.proc_path(), error); entry != end(entry);
         entry.increment(error)) {
      if (--entries_left < 0) break;
      names.push_back(entry->path().filename());
    }
    std::ranges::sort(names);
    for (const std::string& name : names) {
      FoundFile found{join_path(path, name), folder, name};
      if (fstatat(folder.get(), name.c_str(), &found.status, AT_SYMLINK_NOFOLLOW) != 0) continue;
      if (S_ISREG(found.status.st_mode)) visit(found);
      if (!S_ISDIR(found.status.st_mode)) continue;
      const Fd inner(openat(folder.get(), name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
      if (depth == kMaxJobFolderDepth) is_whole = false;
      if (inner && depth < kMaxJobFolderDepth) enter(inner, found.path, depth + 1);
    }
  }
};

}  // namespace

Fd FoundFile::open() const {
  Fd file(openat(folder.get(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  return file && S_ISREG(status_of(file).st_mode) ? std::move(file) : Fd();
}

std::string over_limits(std::int64_t max_bytes) {
  return fmt::format("over {} (the agent's jobs.disk), {} files or {} folders deep", format_size(max_bytes),
                     kMaxJobFiles, kMaxJobFolderDepth);
}

bool walk_files(const Path& top, const std::function<void(const FoundFile&)>& visit) {
  Walk walk{visit};
  if (const Fd folder(open(top.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)); folder)
    walk.enter(folder, "", 0);
  return walk.is_whole && walk.entries_left >= 0;
}

}  // namespace tbhub::agent
