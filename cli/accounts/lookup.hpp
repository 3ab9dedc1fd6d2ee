#pragma once

#include "cli/client/client.hpp"

namespace tbhub::cli {

/// An empty name means the user who is logged in.
int find_user_id(const Client& client, const std::string& name);
/// Returns the API's path for the workspace with this name.
std::string workspace_path(const Client& client, const std::string& name);

}  // namespace tbhub::cli
