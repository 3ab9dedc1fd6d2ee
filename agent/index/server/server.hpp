#pragma once

namespace tbhub::agent::data {

/// Drops privileges, and serves one board's data until the agent closes the channel. Requests wait in the
/// socket's queue until the agent has said what the board shows.
[[noreturn]] void run_data_server();

}  // namespace tbhub::agent::data
