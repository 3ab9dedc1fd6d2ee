#include "agent/sync/cache/manifest.hpp"

#include <fstream>
#include <iomanip>
#include <sstream>

#include "common/events/log_files.hpp"

namespace tbhub::agent {
namespace {

constexpr std::string_view kManifestName = "manifest-3";
/// The first release wrote this manifest, whose lines have fewer fields.
constexpr std::string_view kFirstManifestName = "manifest-1";
constexpr std::string_view kFreshTimeName = "fresh-at";

/// Passes a copy's stored fields to `visit`, in their order on a line.
template <class AnyCopy, class Visit>
void visit_fields(AnyCopy& copy, bool is_first_format, const Visit& visit) {
  auto& version = copy.version;
  visit(copy.bytes, copy.corrupt_begin, copy.corrupt_end, copy.damaged, version.size,
        std::quoted(version.stamp), std::quoted(version.hash), version.is_racy);
  if (is_first_format) return;
  visit(std::quoted(version.real_path), version.inode, copy.id, copy.is_unchecked, copy.synced_bytes);
}

}  // namespace

// A manifest holds the boot's ID, and then a line for each copy with its path, its `file_version` and its
// fields. The format is not JSON, because a path may hold any bytes.
void save_manifest(const Path& replica_folder, const Copies& copies) {
  std::ostringstream text;
  text << boot_id() << '\n';
  for (const auto& [path, copy] : copies) {
    text << std::quoted(path) << ' ' << file_version(files_of(replica_folder) / path);
    visit_fields(copy, false, [&text](const auto&... fields) { ((text << ' ' << fields), ...); });
    text << '\n';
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

Copies load_manifest(const Path& replica_folder, bool is_local) {
  const Path root = files_of(replica_folder);
  if (!exists(root)) return {};
  // The first format does not say where a local file really lies, which decides who may see its copy.
  const bool is_first_format = !is_local && !exists(replica_folder / kManifestName);
  std::ifstream text(replica_folder / (is_first_format ? kFirstManifestName : kManifestName));
  std::string boot;
  text >> boot;
  const bool same_boot = boot == boot_id();
  std::map<std::string, Copy> saved;
  for (std::string path, mark; text >> std::quoted(path) >> mark;) {
    Copy copy;
    visit_fields(copy, is_first_format, [&text](auto&&... fields) { ((text >> fields), ...); });
    if (is_first_format) copy.id = new_file_id();
    if (text && mark == file_version(root / path)) saved[path] = std::move(copy);
  }

  Copies copies;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(root)) {
    if (!entry.is_regular_file()) continue;
    std::string path = entry.path().string().substr(root.string().size() + 1);
    const auto known = saved.find(path);
    Copy copy = known == saved.end() ? Copy() : std::move(known->second);
    // After a reboot, what was not synced to disk is checked before it is trusted.
    if (known == saved.end() || (!same_boot && copy.synced_bytes != copy.bytes)) {
      const bool has_checksums = events::is_event_path(path);
      const auto bytes = has_checksums ? trim_to_records(entry.path(), copy.synced_bytes)
                                       : static_cast<std::int64_t>(entry.file_size());
      if (!has_checksums || bytes != copy.bytes || copy.id == 0) copy = {.id = new_file_id(), .bytes = bytes};
    }
    copies.emplace_back(std::move(path), std::move(copy));
  }
  return copies;
}

}  // namespace tbhub::agent
