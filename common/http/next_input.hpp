#pragma once

// Private to this library, and the only file that uses Asio's internals.

#include "common/http/asio.hpp"

#include <boost/asio/basic_stream_socket.hpp>
#include <boost/asio/detail/reactor.hpp>
#include <boost/asio/detail/reactor_op.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/recycling_allocator.hpp>

namespace tbhub::http {

using RawSocket = asio::basic_stream_socket<asio::generic::stream_protocol, Executor>;

/// Waits until input has arrived on a socket since the last such wait ended. This wait makes no system call.
/// Asio's public waits and reads each make one, which would be three of a relayed request's seven.
class NextInput {
 public:
  explicit NextInput(const Executor& executor) : reactor_(&asio::use_service<Reactor>(executor.context())) {}

  template <class Handler>
  void await(RawSocket& socket, Handler handler) {
    auto& state = (socket.*&Exposed::impl_).get_implementation();
    void* memory = asio::recycling_allocator<Wait<Handler>>().allocate(1);
    reactor_->start_op(Reactor::read_op, state.socket_, state.reactor_data_,
                       new (memory) Wait<Handler>(std::move(handler)), true, true);
  }

 private:
  using Reactor = asio::detail::reactor;
  struct Exposed : RawSocket {
    using RawSocket::impl_;
  };

  template <class Handler>
  class Wait : public asio::detail::reactor_op {
   public:
    explicit Wait(Handler handler) : reactor_op({}, &on_input, &resume), handler_(std::move(handler)) {}

   private:
    /// This status tells the reactor to hold the next wait until the kernel reports more.
    static status on_input(reactor_op* /*self*/) { return done_and_exhausted; }

    /// There is no owner when the event loop is being destroyed.
    static void resume(void* owner, asio::detail::operation* base, const ErrorCode& /*error*/,
                       std::size_t /*bytes*/) {
      auto* self = static_cast<Wait*>(base);
      Handler handler = std::move(self->handler_);
      const ErrorCode error = self->ec_;
      self->~Wait();
      asio::recycling_allocator<Wait>().deallocate(self, 1);
      if (owner != nullptr) std::move(handler)(error);
    }

    Handler handler_;
  };

  Reactor* reactor_;
};

}  // namespace tbhub::http
