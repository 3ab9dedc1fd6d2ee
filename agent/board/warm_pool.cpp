#include "agent/board/warm_pool.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include "agent/sync/paths/rules.hpp"
#include "common/base/crypto.hpp"
#include "common/base/log.hpp"

namespace tbhub::agent {
namespace {

using State = LauncherChannel::State;

/// Starting Python takes a core, which the board that has just come needs first.
constexpr Duration kRefillDelay = 1500ms;
constexpr Duration kImageCheckInterval = 10s;
constexpr Duration kFirstBackOff = 5s;
constexpr Duration kLongestBackOff = 5min;

bool is_same_container(const protocol::AllocationSpec& a, const protocol::AllocationSpec& b) {
  const auto parts = [](const protocol::AllocationSpec& spec) {
    return std::tie(spec.image, spec.force_pull, spec.environment, spec.mounts, spec.memory_bytes, spec.cpus,
                    spec.max_processes);
  };
  return parts(a) == parts(b);
}

}  // namespace

WarmPool::WarmPool(Driver& runtime, Path state_dir, int size)
    : driver_(runtime),
      state_dir_(std::move(state_dir)),
      size_(static_cast<std::size_t>(size)),
      wakeup_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

WarmPool::~WarmPool() {
  thread_ = {};
  for (const Slot& slot : slots_) discard(slot.container.id);
}

void WarmPool::keep(protocol::AllocationSpec usual) {
  const std::lock_guard lock(mutex_);
  // An image that is pulled for each board cannot be started beforehand.
  default_spec_ = usual.force_pull ? std::nullopt : std::optional(std::move(usual));
  eventfd_write(wakeup_.get(), 1);
}

std::optional<WarmContainer> WarmPool::take(const protocol::AllocationSpec& spec, std::ptrdiff_t kept) {
  const std::lock_guard lock(mutex_);
  if (kept > 0 && std::ranges::count_if(slots_, &Slot::has_waited) <= kept) return std::nullopt;
  const auto slot =
      std::ranges::find_if(slots_, [&spec](const Slot& one) { return is_same_container(one.spec, spec); });
  if (slot == slots_.end()) return std::nullopt;
  next_start_ = std::max(next_start_, now() + kRefillDelay);
  WarmContainer container = std::move(slot->container);
  slots_.erase(slot);
  ids_.erase(container.id);
  eventfd_write(wakeup_.get(), 1);
  return container;
}

bool WarmPool::holds(const std::string& id) const {
  const std::lock_guard lock(mutex_);
  return ids_.contains(id);
}

void WarmPool::run(const std::stop_token& stop) {
  const std::stop_callback on_stop(stop, [this] { eventfd_write(wakeup_.get(), 1); });
  for (Time next_check = now() + kImageCheckInterval; !stop.stop_requested();) {
    if (now() >= next_check) {
      check_images();
      next_check = now() + kImageCheckInterval;
    }
    for (const std::string& id : remove_dead()) discard(id);
    std::unique_lock lock(mutex_);
    // One at a time.
    const bool has_room = default_spec_ && slots_.size() < size_ && std::ranges::all_of(slots_, &Slot::has_waited);
    const Time next_start = has_room ? next_start_ : Time::max();
    const std::optional<protocol::AllocationSpec> usual = default_spec_;
    lock.unlock();
    if (now() >= next_start) {
      add(*usual, stop);
    } else {
      wait(std::min(next_start, next_check));
    }
  }
}

Strings WarmPool::remove_dead() {
  Strings useless;
  const std::lock_guard lock(mutex_);
  std::erase_if(slots_, [&](Slot& slot) {
    LauncherChannel& launcher = slot.container.launcher;
    launcher.receive();
    if (launcher.state() == State::Waiting && !std::exchange(slot.has_waited, true)) {
      launcher.rehearse();
      back_off_ = {};
    }
    const bool is_dead = launcher.state() == State::Absent &&
                         (slot.has_waited || now() - slot.started_at > slot.spec.start_timeout_ms * 1ms);
    if (is_dead) back_off("its launcher has ended, or never came up");
    if (!is_dead && default_spec_ && is_same_container(slot.spec, *default_spec_)) return false;
    useless.push_back(slot.container.id);
    return true;
  });
  return useless;
}

void WarmPool::check_images() {
  std::unique_lock lock(mutex_);
  const std::set<std::string> ids = ids_;
  for (const std::string& id : ids) {
    lock.unlock();
    bool outdated = true;
    try {
      outdated = driver_.is_outdated(id);
    } catch (const std::exception& error) {
      log::debug("warm container {}: {}", id, error.what());
    }
    lock.lock();
    for (Slot& slot : slots_) {
      if (outdated && slot.container.id == id) slot.spec.image.clear();
    }
  }
}

void WarmPool::add(protocol::AllocationSpec spec, const std::stop_token& stop) {
  spec.id = "warm-" + random_uuid();
  std::unique_lock lock(mutex_);
  ids_.insert(spec.id);
  lock.unlock();
  try {
    driver_.prepare(spec, [](std::string_view line) { log::debug("for the warm pool: {}", line); }, stop);
    const AllocationFolder folder{state_dir_ / "allocations" / spec.id};
    make_private_directory(folder.root);
    make_readable_directory(folder.logs());
    LauncherChannel launcher(folder.control(), folder.board_socket());
    protocol::AllocationSpec resolved = spec;
    resolved.mounts = resolve_mounts(spec, state_dir_);
    driver_.start(resolved);
    lock.lock();
    slots_.push_back({{spec.id, std::move(launcher)}, spec, now()});
  } catch (const std::exception& error) {
    discard(spec.id);
    lock.lock();
    back_off(error.what());
  }
}

void WarmPool::back_off(std::string_view why) {
  if (back_off_ == 0s) log::warning("cannot keep a container warm: {}", why);
  back_off_ = std::clamp(2 * back_off_, kFirstBackOff, kLongestBackOff);
  next_start_ = now() + back_off_;
}

void WarmPool::discard(const std::string& id) {
  try {
    driver_.remove(id);
    std::filesystem::remove_all(state_dir_ / "allocations" / id);
  } catch (const std::exception& error) {
    log::warning("cannot remove the warm container {}: {}", id, error.what());  // it is then an orphan
  }
  const std::lock_guard lock(mutex_);
  ids_.erase(id);
}

void WarmPool::wait(Time until) {
  std::vector<pollfd> watched{{wakeup_.get(), POLLIN}};
  {
    const std::lock_guard lock(mutex_);
    for (const Slot& slot : slots_) watched.push_back({slot.container.launcher.descriptor(), POLLIN});
  }
  const auto limit = std::chrono::ceil<std::chrono::milliseconds>(std::max<Duration>(until - now(), {}));
  poll(watched.data(), watched.size(), static_cast<int>(limit.count()));
  eventfd_t ignored = 0;
  eventfd_read(wakeup_.get(), &ignored);
}

}  // namespace tbhub::agent
