#pragma once

#include "cli/client/client.hpp"

namespace tbhub::cli {

constexpr const char* kExperimentHelp = "An experiment's name or ID";

/// Returns the ID of the experiment with exactly this name, if there is one. The user's own experiments come
/// before other people's. Throws if that leaves several.
std::optional<int> experiment_id_by_name(const Client& client, const std::string& name,
                                         Whose whose = Whose::Anybodys);
/// Returns the name of an experiment that is a likely typo away from this one.
std::optional<std::string> similar_experiment_name(const Client& client, const std::string& name);
/// A number is always taken for an ID.
int find_experiment_id(const Client& client, const std::string& reference, Whose whose = Whose::Anybodys);

}  // namespace tbhub::cli
