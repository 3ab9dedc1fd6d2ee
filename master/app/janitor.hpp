#pragma once

#include <thread>

#include "master/auth/credentials.hpp"
#include "master/config/config.hpp"
#include "master/core/control/control.hpp"

namespace tbhub::master {

/// Deletes expired credentials, and what is past its retention, until the thread is stopped.
std::jthread start_janitor(const Config& config, const LivePolicy& policy, Credentials& credentials,
                           ConnectionPool& database, Control& control);

}  // namespace tbhub::master
