#pragma once

#include "agent/sync/cache/copy_table.hpp"

namespace tbhub::agent {

/// Copies the files on as many threads as the reader allows, and has them indexed while they arrive. The
/// table must have prepared them. A file that cannot be copied gets the reason as its entry's problem.
void copy_in_parallel(SourceReader& reader, CopyTable& table, const std::vector<CopyTable::Outdated>& files,
                      const std::stop_token& stop);

}  // namespace tbhub::agent
