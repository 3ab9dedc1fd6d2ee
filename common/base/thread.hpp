#pragma once

#include <functional>
#include <stop_token>
#include <thread>

// Every thread starts here, so that no exception on a thread can end the program. `name` says in the log what
// failed, as in "the log writer".
namespace tbhub {

using ThreadBody = std::function<void(const std::stop_token&)>;

/// Runs `body` once on a new thread, and logs an exception that escapes it.
std::jthread start_thread(const char* name, ThreadBody body);

/// Runs `body` on a new thread. If an exception escapes, logs it and runs `body` again after a second, until
/// `body` returns or the thread is asked to stop.
std::jthread start_loop(const char* name, ThreadBody body);

}  // namespace tbhub
