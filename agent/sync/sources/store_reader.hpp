#pragma once

#include <memory>

#include "agent/sync/sources/reader.hpp"
#include "agent/sync/stores/rclone.hpp"
#include "common/protocol/store.hpp"

namespace tbhub::agent {

std::unique_ptr<SourceReader> make_store_reader(std::string uri, protocol::Store store,
                                                std::shared_ptr<SharedRclone> rclone);

}  // namespace tbhub::agent
