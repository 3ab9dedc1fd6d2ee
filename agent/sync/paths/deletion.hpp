#pragma once

#include "agent/sync/paths/rules.hpp"

namespace tbhub::agent {

/// Deletes `folder` under `root`, and answers `Missing` once it is gone. Below `root` it follows no link
/// and enters no other filesystem.
protocol::PathStatus delete_folder(const std::string& root, const std::string& folder,
                                   const PathRules& rules);

/// For the agent's own files: deletes one, and the folders above it that this leaves empty, short of `root`.
void remove_file_and_empty_folders(const Path& root, const std::string& path);

}  // namespace tbhub::agent
