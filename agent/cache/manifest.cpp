#include "agent/cache/manifest.hpp"

#include <sys/stat.h>

#include <fstream>
#include <iomanip>
#include <sstream>

#include "agent/sources/plugin_files.hpp"

namespace tbhub::agent {
namespace {

constexpr std::string_view kFileName = "manifest-2";

/// Copies are never synced to disk, so after a reboot they are checked before they are trusted.
std::string boot_id() {
  std::string id = "unknown";
  std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
  return id;
}

/// Tells a file from the one that had its name, and from itself before an append.
std::string mark_of(const Path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return "none";
  return std::to_string(status.st_size) + ":" + std::to_string(status.st_mtim.tv_sec) + "." +
         std::to_string(status.st_mtim.tv_nsec);
}

}  // namespace

void save_manifest(const Path& replica_folder, const Copies& copies) {
  std::ostringstream text;
  text << boot_id() << '\n';
  for (const auto& [path, copy] : copies) {
    const FileVersion& version = copy.version;
    text << std::quoted(path) << ' ' << mark_of(files_of(replica_folder) / path) << ' ' << copy.bytes << ' '
         << copy.flaw_begin << ' ' << copy.flaw_end << ' ' << copy.damaged << ' ' << version.size << ' '
         << std::quoted(version.stamp) << ' ' << std::quoted(version.hash) << ' ' << version.fresh << ' '
         << std::quoted(version.real_path) << '\n';
  }
  replace_file(replica_folder / kFileName, text.view(), Durability::Cached);
}

Copies load_manifest(const Path& replica_folder) {
  const Path root = files_of(replica_folder);
  if (!exists(root)) return {};
  std::ifstream text(replica_folder / kFileName);
  std::string boot;
  text >> boot;
  const bool same_boot = boot == boot_id();
  std::map<std::string, Copy> saved;
  for (std::string path, mark; text >> std::quoted(path) >> mark;) {
    Copy copy;
    FileVersion& version = copy.version;
    text >> copy.bytes >> copy.flaw_begin >> copy.flaw_end >> copy.damaged >> version.size >>
        std::quoted(version.stamp) >> std::quoted(version.hash) >> version.fresh >>
        std::quoted(version.real_path);
    if (text && mark == mark_of(root / path)) saved[path] = std::move(copy);
  }

  Copies copies;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(root)) {
    if (!entry.is_regular_file()) continue;
    std::string path = entry.path().string().substr(root.string().size() + 1);
    const auto known = saved.find(path);
    Copy copy = known == saved.end() ? Copy() : std::move(known->second);
    if (known == saved.end() || !same_boot) {
      const bool has_checksums = is_event_path(path);
      const auto bytes =
          has_checksums ? trim_to_records(entry.path()) : static_cast<std::int64_t>(entry.file_size());
      if (!has_checksums || bytes != copy.bytes) copy = {.bytes = bytes};
    }
    copy.id = new_file_id();
    copies.emplace_back(std::move(path), std::move(copy));
  }
  return copies;
}

}  // namespace tbhub::agent
