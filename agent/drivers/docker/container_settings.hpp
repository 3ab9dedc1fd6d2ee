#pragma once

#include "agent/drivers/docker/networks.hpp"

/// The body of the request that creates a container.
namespace tbhub::agent {

/// Returns the settings that boards and ranks share: the spec's image, mounts and limits, and no privileges.
Json common_settings(const protocol::AllocationSpec& spec, Json labels);
void add_board_settings(Json& body, const protocol::AllocationSpec& spec, const BoardFolder& folder,
                        uid_t user);
/// `image` is the `Config` of the rank's image.
void add_rank_settings(Json& body, const Container& container, const Json& image,
                       const JobNetworks::Membership& membership);

}  // namespace tbhub::agent
