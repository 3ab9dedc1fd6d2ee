#pragma once

#include "common/base/files.hpp"
#include "common/http/message.hpp"

namespace tbhub::agent {

/// Answers a master that takes a snapshot of a board's tree. Without a `path` in its query, the request gets
/// the list of files. Otherwise it gets `size` bytes from `offset`, packed, unless `version` is outdated. The
/// call blocks.
http::Response answer_for_tree(const Path& tree, const http::Request& request);

}  // namespace tbhub::agent
