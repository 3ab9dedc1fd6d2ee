#pragma once

// Private to this library.

#include <utility>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/basic_waitable_timer.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace tbhub::http {

namespace asio = boost::asio;

// A concrete executor: the type-erased default shows up in the relay's profile.
using Executor = asio::io_context::executor_type;
using Timer = asio::basic_waitable_timer<std::chrono::steady_clock,
                                         asio::wait_traits<std::chrono::steady_clock>, Executor>;
using ErrorCode = boost::system::error_code;

template <class Result = void>
using Coroutine = asio::awaitable<Result, Executor>;

/// Awaits an operation, which yields its error instead of throwing it.
inline constexpr asio::as_tuple_t<asio::use_awaitable_t<Executor>> kAwait{};

/// A completion handler for `co_spawn`, which would otherwise drop exceptions.
void log_failure(const std::exception_ptr& failure);

/// Runs a second coroutine beside the caller, which must `join` it before leaving the scope.
class BackgroundCoroutine {
 public:
  BackgroundCoroutine(const Executor& executor, Coroutine<> task);
  Coroutine<> join();

 private:
  std::shared_ptr<Timer> finished_;
};

}  // namespace tbhub::http
