#pragma once

#include "common/base/error.hpp"
#include "common/base/json.hpp"
#include "common/protocol/store.hpp"

/// Translations between tbhub's terms and rclone's.
namespace tbhub::agent {

/// Returns the `type` and `parameters` of an rclone remote.
Json remote_definition(const protocol::Store& store);

/// Explains rclone's error for the board's owner, with secrets redacted. `Code::Unavailable` marks a failure
/// that other requests would meet too.
Error explain_failure(std::string text, const protocol::Store& store, const std::string& uri);

/// Turns a key into a relative path that is safe to create. The result is empty if a part of the key is `.`
/// or `..`.
std::string path_of_key(std::string_view key);

}  // namespace tbhub::agent
