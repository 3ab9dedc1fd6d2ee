#pragma once

#include "common/base/setting.hpp"
#include "common/protocol/store.hpp"

namespace tbhub::master {

std::vector<protocol::Store> read_stores(const Setting& list);

/// The store that the master's own `checkpoint_storage` describes, at `root`.
protocol::Store store_of_storage(const Setting& section, const std::string& root);

/// Returns a store for each kind of bucket, as the environment variables of the usual tools describe it.
std::vector<protocol::Store> stores_from_environment();

}  // namespace tbhub::master
