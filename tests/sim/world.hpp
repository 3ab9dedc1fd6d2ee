#pragma once

#include <functional>
#include <map>
#include <random>

#include "common/base/error.hpp"
#include "common/base/time.hpp"
#include "tests/sim/totals.hpp"

namespace tbhub::sim {

/// Time and chance. All that happens in a history follows from its seed.
class World {
 public:
  World(std::uint64_t seed, bool traces, Totals& counts) : totals(counts), random_(seed), traces_(traces) {}

  [[nodiscard]] Time now() const { return now_; }
  void after(Duration delay, std::function<void()> action) {
    agenda_.emplace(now_ + delay, std::move(action));
  }
  void every(Duration interval, const std::function<void()>& action) {
    after(between(interval / 2, interval), [this, interval, action] {
      action();
      every(interval, action);
    });
  }
  void run_for(Duration duration) {
    for (const Time end = now_ + duration; !agenda_.empty() && agenda_.begin()->first <= end;) {
      const auto next = agenda_.extract(agenda_.begin());
      now_ = next.key();
      next.mapped()();
    }
  }

  // The standard distributions are avoided, because they differ from one library to the next.
  std::size_t below(std::size_t count) { return random_() % count; }
  bool one_in(std::size_t count) { return below(count) == 0; }
  Duration between(Duration least, Duration most) {
    return least + Duration(below(static_cast<std::size_t>((most - least).count()) + 1));
  }
  template <class Range>
  auto& any(Range& range) {
    return *std::next(range.begin(), static_cast<std::ptrdiff_t>(below(range.size())));
  }
  /// True once in `count` times while there are faults, and never afterwards.
  bool mishap(std::size_t count) { return has_faults && one_in(count); }
  Duration latency() { return mishap(40) ? between(100ms, 7s) : between(100us, 20ms); }

  template <class... Args>
  void trace(fmt::format_string<Args...> format, Args&&... args) const {
    if (traces_)
      fmt::print("{:9.3f} {}\n", (now_ - kBeginning) / 1.0s,
                 fmt::format(format, std::forward<Args>(args)...));
  }

  bool has_faults = true;
  Totals& totals;

 private:
  static constexpr Time kBeginning{std::chrono::years(50)};

  Time now_ = kBeginning;
  std::multimap<Time, std::function<void()>> agenda_;
  std::mt19937_64 random_;
  bool traces_;
};

/// This is not an `Error`, which would be taken for a refusal.
struct BrokenPromise : std::runtime_error {
  using runtime_error::runtime_error;
};

inline void require(bool holds, std::string_view promise, std::string_view subject) {
  if (!holds) throw BrokenPromise(fmt::format("{}: {}", promise, subject));
}

}  // namespace tbhub::sim
