#pragma once

#include "agent/sync/paths/rules.hpp"
#include "agent/sync/stores/bucket.hpp"

/// The answers to a `ReadFile`.
namespace tbhub::agent {

/// Below the root it follows no link.
protocol::PathStatus read_piece(const protocol::ReadFile& question, const PathRules& rules);
protocol::PathStatus read_piece(const protocol::ReadFile& question, Bucket& bucket);

}  // namespace tbhub::agent
