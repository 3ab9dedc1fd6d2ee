#pragma once

#include "common/base/error.hpp"
#include "common/base/json.hpp"
#include "common/protocol/store.hpp"

/// Translations between tbhub's terms and rclone's.
namespace tbhub::agent {

/// The `type` and `parameters` of a remote.
Json remote_definition(const protocol::Store& store);

/// The cause of a failure, for the board's owner and with no secret. `Code::Unavailable` marks one
/// that other requests would meet too.
Error explain_failure(std::string text, const protocol::Store& store, const std::string& uri);

/// A key as a relative path that is safe to create. Empty if it has `.` or `..` in it.
std::string path_of_key(std::string_view key);

}  // namespace tbhub::agent
