#pragma once

#include <thread>

#include "master/auth/credentials.hpp"

namespace tbhub::master {

/// A thread that deletes what has expired: credentials, and audit entries older than their retention.
std::jthread start_janitor(Credentials& credentials, ConnectionPool& database, Duration audit_retention);

}  // namespace tbhub::master
