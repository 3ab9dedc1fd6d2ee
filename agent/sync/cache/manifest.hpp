#pragma once

#include "agent/sync/cache/copier.hpp"

/// A manifest records which version of the source each copy holds, so that a restart fetches nothing again.
namespace tbhub::agent {

using Copies = std::vector<std::pair<std::string, Copy>>;

inline Path files_of(const Path& replica_folder) { return replica_folder / "files"; }

void save_manifest(const Path& replica_folder, const Copies& copies);
/// Describes the files in the replica's folder. A file that has changed since the manifest was saved gets a
/// new ID and no version, so it is indexed again and compared with the source.
Copies load_manifest(const Path& replica_folder, bool is_local);

/// The fresh time is when all copies were last up to date. It loads as zero if it was never saved.
void save_fresh_time(const Path& replica_folder, std::int64_t time_us);
std::int64_t load_fresh_time(const Path& replica_folder);

}  // namespace tbhub::agent
