#include "agent/sync/cache/manifest.hpp"

#include <fstream>
#include <iomanip>
#include <sstream>

#include "agent/sync/sources/plugin_files.hpp"

namespace tbhub::agent {
namespace {

constexpr std::string_view kManifestName = "manifest-3";
constexpr std::string_view kFreshTimeName = "fresh-at";

}  // namespace

void save_manifest(const Path& replica_folder, const Copies& copies) {
  std::ostringstream text;
  text << boot_id() << '\n';
  for (const auto& [path, copy] : copies) {
    const FileVersion& version = copy.version;
    text << std::quoted(path) << ' ' << mark_of(files_of(replica_folder) / path) << ' ' << copy.bytes << ' '
         << copy.corrupt_begin << ' ' << copy.corrupt_end << ' ' << copy.damaged << ' ' << version.size << ' '
         << std::quoted(version.stamp) << ' ' << std::quoted(version.hash) << ' ' << version.is_racy << ' '
         << std::quoted(version.real_path) << ' ' << version.inode << ' ' << copy.id << ' '
         << copy.is_unchecked << ' ' << copy.synced_bytes << '\n';
  }
  replace_file(replica_folder / kManifestName, text.view(), Durability::Cached);
}

void save_fresh_time(const Path& replica_folder, std::int64_t time_us) {
  replace_file(replica_folder / kFreshTimeName, std::to_string(time_us), Durability::Cached);
}

std::int64_t load_fresh_time(const Path& replica_folder) {
  std::int64_t time_us = 0;
  std::ifstream(replica_folder / kFreshTimeName) >> time_us;
  return time_us;
}

Copies load_manifest(const Path& replica_folder) {
  const Path root = files_of(replica_folder);
  if (!exists(root)) return {};
  std::ifstream text(replica_folder / kManifestName);
  std::string boot;
  text >> boot;
  const bool same_boot = boot == boot_id();
  std::map<std::string, Copy> saved;
  for (std::string path, mark; text >> std::quoted(path) >> mark;) {
    Copy copy;
    FileVersion& version = copy.version;
    text >> copy.bytes >> copy.corrupt_begin >> copy.corrupt_end >> copy.damaged >> version.size >>
        std::quoted(version.stamp) >> std::quoted(version.hash) >> version.is_racy >>
        std::quoted(version.real_path) >> version.inode >> copy.id >> copy.is_unchecked >> copy.synced_bytes;
    if (text && mark == mark_of(root / path)) saved[path] = std::move(copy);
  }

  Copies copies;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(root)) {
    if (!entry.is_regular_file()) continue;
    std::string path = entry.path().string().substr(root.string().size() + 1);
    const auto known = saved.find(path);
    Copy copy = known == saved.end() ? Copy() : std::move(known->second);
    // After a reboot, what was not synced to disk is checked before it is trusted.
    if (known == saved.end() || (!same_boot && copy.synced_bytes != copy.bytes)) {
      const bool has_checksums = is_event_path(path);
      const auto bytes = has_checksums ? trim_to_records(entry.path(), copy.synced_bytes)
                                       : static_cast<std::int64_t>(entry.file_size());
      if (!has_checksums || bytes != copy.bytes || copy.id == 0) copy = {.id = new_file_id(), .bytes = bytes};
    }
    copies.emplace_back(std::move(path), std::move(copy));
  }
  return copies;
}

}  // namespace tbhub::agent
