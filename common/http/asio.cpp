#include "common/http/asio.hpp"

#include "common/base/log.hpp"

namespace tbhub::http {

void log_failure(const std::exception_ptr& failure) {
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const std::exception& error) {
    log::error("a connection failed: {}", error.what());
  }
}

BackgroundCoroutine::BackgroundCoroutine(const Executor& executor, Coroutine<> task)
    : finished_(std::make_shared<Timer>(executor, Timer::time_point::max())) {
  asio::co_spawn(executor, std::move(task), [finished = finished_](const std::exception_ptr& failure) {
    log_failure(failure);
    finished->expires_at(Timer::time_point::min());
  });
}

Coroutine<> BackgroundCoroutine::join() {
  if (finished_->expiry() == Timer::time_point::max()) co_await finished_->async_wait(kAwait);
}

}  // namespace tbhub::http
