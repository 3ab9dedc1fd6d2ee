#pragma once

#include <memory>

#include "agent/sync/paths/rules.hpp"
#include "agent/sync/sources/file_watcher.hpp"
#include "agent/sync/sources/reader.hpp"

namespace tbhub::agent {

/// `on_change` is called on the watcher's thread when the folder is worth scanning. Without a watcher,
/// changes are found by polling alone, as on a network filesystem. `clock` sets each poll's budget, and times
/// the reading of folders.
std::unique_ptr<SourceReader> make_local_reader(std::string folder, PathRules rules,
                                                std::shared_ptr<FileWatcher> watcher,
                                                std::function<void()> on_change, Time (*clock)() = now);

}  // namespace tbhub::agent
