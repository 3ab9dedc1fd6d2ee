#pragma once

#include "agent/mirror/source_reader.hpp"
#include "common/base/files.hpp"
#include "common/protocol/messages.hpp"

namespace tbhub::agent {

/// What a board may read on this machine.
struct PathRules {
  Strings allowed;
  /// The agent's own state, which holds other people's boards.
  std::string hidden;
};

/// Reads a folder. It judges each file that it has opened, not the name that led there, so no link or
/// race takes it outside the rules.
std::unique_ptr<SourceReader> make_local_reader(std::string folder, PathRules rules);

protocol::PathStatus check_path(const std::string& folder, const PathRules& rules);
std::string missing_path_message(const std::string& folder);

}  // namespace tbhub::agent
