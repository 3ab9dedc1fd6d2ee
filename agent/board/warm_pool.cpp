#include "agent/board/warm_pool.hpp"

#include "agent/sync/paths/rules.hpp"
#include "common/base/crypto.hpp"
#include "common/base/log.hpp"
#include "common/base/thread.hpp"

namespace tbhub::agent {
namespace {

using State = LauncherChannel::State;

/// Starting Python takes a core, which the board that has just come needs first.
constexpr Duration kRefillDelay = 1500ms;
constexpr Duration kImageCheckInterval = 10s;
constexpr Duration kFirstBackOff = 5s;
constexpr Duration kLongestBackOff = 5min;

/// Compares everything but the fields that are known not to reach the container. So a new field of the spec
/// can only cost a warm start, and never give a board the wrong container.
bool is_same_container(protocol::AllocationSpec a, const protocol::AllocationSpec& b) {
  const auto boards_own = [](auto& spec) {
    return std::tie(spec.id, spec.task_id, spec.sources, spec.allowed_paths, spec.tensorboard_args,
                    spec.writable_paths, spec.pull_timeout_ms, spec.start_timeout_ms, spec.account,
                    spec.reserved_bytes, spec.owner_id, spec.registry_login);
  };
  boards_own(a) = boards_own(b);
  return a == b;
}

}  // namespace

WarmPool::WarmPool(Driver& driver, Path state_dir, int size)
    : driver_(driver),
      state_dir_(std::move(state_dir)),
      size_(static_cast<std::size_t>(size)),
      thread_(start_loop("the warm pool", [this](const std::stop_token& stop) { run(stop); })) {}

WarmPool::~WarmPool() {
  thread_ = {};
  for (const Slot& slot : slots_) discard(slot.container.id);
}

void WarmPool::keep(protocol::AllocationSpec default_spec) {
  const Lock lock(mutex_);
  // An image that is pulled for each board cannot be started beforehand.
  default_spec_ = default_spec.force_pull ? std::nullopt : std::optional(std::move(default_spec));
  wakeup_.wake();
}

std::optional<WarmContainer> WarmPool::take(const protocol::AllocationSpec& spec, std::ptrdiff_t reserved) {
  const Lock lock(mutex_);
  if (reserved > 0 && std::ranges::count_if(slots_, &Slot::is_ready) <= reserved) return std::nullopt;
  const auto slot = std::ranges::find_if(
      slots_, [&spec](const Slot& one) { return !one.is_outdated && is_same_container(one.spec, spec); });
  if (slot == slots_.end()) return std::nullopt;
  next_start_ = std::max(next_start_, now() + kRefillDelay);
  WarmContainer container = std::move(slot->container);
  slots_.erase(slot);
  ids_.erase(container.id);
  wakeup_.wake();
  return container;
}

bool WarmPool::holds(const std::string& id) const {
  const Lock lock(mutex_);
  return ids_.contains(id);
}

void WarmPool::run(const std::stop_token& stop) {
  const std::stop_callback on_stop(stop, [this] { wakeup_.wake(); });
  for (Time next_check = now() + kImageCheckInterval; !stop.stop_requested();) {
    if (now() >= next_check) {
      check_images();
      next_check = now() + kImageCheckInterval;
    }
    for (const std::string& id : remove_dead()) discard(id);
    Lock lock(mutex_);
    // Containers start one at a time.
    const bool has_room =
        default_spec_ && slots_.size() < size_ && std::ranges::all_of(slots_, &Slot::is_ready);
    const Time next_start = has_room ? next_start_ : Time::max();
    const std::optional<protocol::AllocationSpec> default_spec = default_spec_;
    lock.unlock();
    if (now() >= next_start) {
      add(*default_spec, stop);
    } else {
      wait(std::min(next_start, next_check));
    }
  }
}

Strings WarmPool::remove_dead() {
  Strings useless;
  const Lock lock(mutex_);
  std::erase_if(slots_, [&](Slot& slot) REQUIRES(mutex_) {
    LauncherChannel& launcher = slot.container.launcher;
    launcher.receive();
    if (launcher.state() == State::Waiting && !std::exchange(slot.is_ready, true)) {
      launcher.rehearse();
      back_off_ = {};
    }
    const bool is_dead = launcher.state() == State::Absent &&
                         (slot.is_ready || now() - slot.started_at > slot.spec.start_timeout_ms * 1ms);
    if (is_dead) back_off("its launcher has ended, or never came up");
    if (!is_dead && !slot.is_outdated && default_spec_ && is_same_container(slot.spec, *default_spec_))
      return false;
    useless.push_back(slot.container.id);
    return true;
  });
  return useless;
}

void WarmPool::check_images() {
  Lock lock(mutex_);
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
      if (outdated && slot.container.id == id) slot.is_outdated = true;
    }
  }
}

void WarmPool::add(protocol::AllocationSpec spec, const std::stop_token& stop) {
  spec.id = std::string(kWarmPrefix) + random_uuid();
  {
    const Lock lock(mutex_);
    ids_.insert(spec.id);
  }
  try {
    driver_.prepare({spec}, [](std::string_view line) { log::debug("for the warm pool: {}", line); }, stop);
    const BoardFolder folder{boards_folder(state_dir_) / spec.id};
    make_private_directory(folder.root);
    make_readable_directory(folder.logs());
    LauncherChannel launcher(folder.control(), folder.board_socket());
    Container container{spec};
    container.spec.mounts = resolve_mounts(spec, state_dir_);
    driver_.create(container);
    driver_.start(container);
    const Lock lock(mutex_);
    slots_.push_back({{spec.id, std::move(launcher)}, spec, now()});
  } catch (const std::exception& error) {
    discard(spec.id);
    const Lock lock(mutex_);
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
    std::filesystem::remove_all(boards_folder(state_dir_) / id);
  } catch (const std::exception& error) {
    log::warning("cannot remove the warm container {}: {}", id, error.what());  // It is then an orphan.
  }
  const Lock lock(mutex_);
  ids_.erase(id);
}

void WarmPool::wait(Time until) {
  std::vector<int> launchers;
  {
    const Lock lock(mutex_);
    for (const Slot& slot : slots_) launchers.push_back(slot.container.launcher.descriptor());
  }
  wakeup_.wait(until, launchers);
}

}  // namespace tbhub::agent
