#pragma once

#include "agent/sync/cache/copier.hpp"

/// Which version of the source each file in a replica's folder holds, so that a restart fetches nothing
/// again.
namespace tbhub::agent {

using Copies = std::vector<std::pair<std::string, Copy>>;

inline Path files_of(const Path& replica_folder) { return replica_folder / "files"; }

void save_manifest(const Path& replica_folder, const Copies& copies);
/// Describes the files that are there. One that has changed since the manifest was saved has a new ID and
/// no version, and so is indexed again and compared with the source.
Copies load_manifest(const Path& replica_folder, bool is_local);

/// When the copies were last up to date. It loads as zero if it has not been saved.
void save_fresh_time(const Path& replica_folder, std::int64_t time_us);
std::int64_t load_fresh_time(const Path& replica_folder);

}  // namespace tbhub::agent
