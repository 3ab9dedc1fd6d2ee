#include "master/core/control/janitor.hpp"

#include <algorithm>

#include "common/base/error.hpp"
#include "common/base/log.hpp"
#include "common/base/pause.hpp"
#include "common/base/thread.hpp"

namespace tbhub::master {
namespace {

constexpr Duration kShortestInterval = 1s;
constexpr Duration kLongestInterval = 10min;

}  // namespace

std::jthread start_janitor(const LeaderState& leader_state, std::function<void()> drop_expired,
                           std::vector<RetentionRule> rules) {
  std::erase_if(rules, [](const RetentionRule& rule) { return rule.retention == 0s; });
  Duration interval = kLongestInterval;
  for (const RetentionRule& rule : rules) interval = std::clamp(rule.retention, kShortestInterval, interval);

  return start_loop("the janitor", [&leader_state, drop = std::move(drop_expired), rules,
                                    interval](const std::stop_token& stop) {
    for (Time due; pause(stop, kShortestInterval);) {
      if (now() < due || leader_state.epoch() == 0) continue;
      due = now() + interval;
      try {
        drop();
        for (const RetentionRule& rule : rules) {
          for (bool more = true; more && !stop.stop_requested();) more = rule.prune(now() - rule.retention);
        }
      } catch (const Error& error) {
        log::warning("cannot delete what has expired: {}", error.what());
      }
    }
  });
}

}  // namespace tbhub::master
