#pragma once

#include "agent/sync/paths/rules.hpp"
#include "agent/sync/stores/bucket.hpp"

/// The folders that a user can go into from a place, for a form to offer. Both block.
namespace tbhub::agent {

protocol::PathStatus browse_folder(const std::string& path, const std::string& prefix,
                                   const PathRules& rules);
protocol::PathStatus browse_bucket(Bucket& bucket, const std::string& prefix);

}  // namespace tbhub::agent
