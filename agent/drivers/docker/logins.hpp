#pragma once

#include "common/protocol/registry.hpp"

namespace tbhub::agent {

/// Returns the login that `docker login` has saved for the agent's user, in Docker's config file or with a
/// credential helper. Its registry is empty if there is none. Throws if the file or the helper is broken.
protocol::RegistryLogin saved_registry_login(const std::string& registry);

}  // namespace tbhub::agent
