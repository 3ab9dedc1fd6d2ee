#include "agent/allocation/wakeup.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>

namespace tbhub::agent {

Wakeup::Wakeup() : event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {}

void Wakeup::wake() const { eventfd_write(event_.get(), 1); }

void Wakeup::wait(Time until, const std::vector<int>& descriptors) const {
  std::vector<pollfd> watched{{event_.get(), POLLIN}};
  for (const int descriptor : descriptors) watched.push_back({descriptor, POLLIN});
  const auto limit =
      std::chrono::ceil<std::chrono::milliseconds>(std::clamp<Duration>(until - now(), {}, 1h));
  poll(watched.data(), watched.size(), static_cast<int>(limit.count()));
  eventfd_t ignored = 0;
  eventfd_read(event_.get(), &ignored);
}

}  // namespace tbhub::agent
