#pragma once

#include <memory>

#include "agent/sync/paths/rules.hpp"
#include "agent/sync/sources/notifier.hpp"
#include "agent/sync/sources/reader.hpp"

namespace tbhub::agent {

/// `has_news` is called from the notifier's thread when a look is worth while. Without a notifier,
/// changes are found by polling alone, as on a network filesystem. `clock` sets each poll's budget, and times
/// the reading of folders.
std::unique_ptr<SourceReader> make_local_reader(std::string folder, PathRules rules,
                                                std::shared_ptr<Notifier> notifier,
                                                std::function<void()> has_news, Time (*clock)() = now);

}  // namespace tbhub::agent
