#pragma once

#include "agent/sync/paths/rules.hpp"
#include "agent/sync/stores/bucket.hpp"

/// Lists the subfolders that a user can enter and whose names begin with `prefix`, for a form to offer. Both
/// functions block.
namespace tbhub::agent {

protocol::PathStatus browse_folder(const std::string& path, const std::string& prefix,
                                   const PathRules& rules);
protocol::PathStatus browse_bucket(Bucket& bucket, const std::string& prefix);

}  // namespace tbhub::agent
