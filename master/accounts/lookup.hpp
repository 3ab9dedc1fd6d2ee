#pragma once

#include "master/http/call.hpp"

/// Finds workspaces and users for a caller. One that is missing or hidden is a 404.
namespace tbhub::master {

Workspace workspace_for(const Call& call, int id);
/// Returns the workspace that a request chooses, by ID or name, for a new board or experiment.
std::optional<int> chosen_workspace(const Call& call, const Setting& id, const Setting& name);

UserPtr user_with_id(const Call& call, std::string_view id);
UserPtr user_named(const Call& call, std::string_view name);

}  // namespace tbhub::master
