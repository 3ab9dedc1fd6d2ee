#pragma once

#include "agent/job/rank_files.hpp"

namespace tbhub::agent {

/// A rank's command and environment. Without containers, all addresses are as this machine sees them.
Container container_of(const protocol::RunJob& order, const RankPaths& paths, const MasterAccess& masters,
                       bool has_containers);

/// A line that the rank printed, as a terminal would leave it, and without the credentials that the rank was
/// given.
std::string shown_line(std::string_view line, const protocol::RankSpec& rank);

}  // namespace tbhub::agent
