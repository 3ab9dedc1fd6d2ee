#pragma once

#include "agent/sync/paths/rules.hpp"
#include "agent/sync/stores/bucket.hpp"

/// Answers a `ReadFile` question.
namespace tbhub::agent {

/// Follows no symlink below the root.
protocol::PathStatus read_piece(const protocol::ReadFile& question, const PathRules& rules);
protocol::PathStatus read_piece(const protocol::ReadFile& question, Bucket& bucket);

}  // namespace tbhub::agent
