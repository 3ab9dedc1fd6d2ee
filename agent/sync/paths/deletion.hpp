#pragma once

#include "agent/sync/paths/rules.hpp"

namespace tbhub::agent {

/// Deletes `folder` under `root`, and answers `Deleted` once it is gone. Below `root`, the deletion follows
/// no symlink and enters no other filesystem.
protocol::PathStatus delete_folder(const std::string& root, const std::string& folder,
                                   const PathRules& rules);

/// Deletes one of the agent's own files, and the folders between it and `root` that become empty.
void remove_file_and_empty_folders(const Path& root, const std::string& path);

}  // namespace tbhub::agent
