#include "master/app/janitor.hpp"

#include "common/base/log.hpp"
#include "common/base/pause.hpp"
#include "master/core/store/audit_store.hpp"
#include "master/core/store/log_store.hpp"
#include "master/core/store/task_history.hpp"

namespace tbhub::master {
namespace {

constexpr Duration kShortestInterval = 1s;
constexpr Duration kLongestInterval = 10min;
constexpr std::size_t kTasksAtOnce = 200;

struct Chore {
  /// Zero means for ever.
  Duration retention;
  /// Deletes some of what is older, and returns whether there may be more.
  std::function<bool(Time before)> prune;
};

bool prune_boards(const Policy& policy, ConnectionPool& database, Control& control, Time before) {
  Strings dead;
  for (const BoardPtr& board : control.directory().boards()) {
    if (dead.size() < kTasksAtOnce && policy.was_dead_before(*board, before)) dead.push_back(board->id);
  }
  if (dead.empty()) return false;
  LogStore(database).clear(dead);
  control.call(event::Prune{dead, before});
  return true;
}

bool prune_jobs(ConnectionPool& database, Control& control, Time before) {
  Strings old;
  for (const JobPtr& job : control.directory().jobs()) {
    if (old.size() < kTasksAtOnce && job->ended_at.value_or(before) < before) old.push_back(job->id);
  }
  if (old.empty()) return false;
  LogStore(database).clear(old);
  control.call(event::DeleteJobs{old});
  return true;
}

}  // namespace

std::jthread start_janitor(const Config& config, const LivePolicy& policy, Credentials& credentials,
                           ConnectionPool& database, Control& control) {
  std::vector<Chore> chores{
      {config.audit_retention, [&database](Time before) { return AuditStore(database).prune(before); }},
      {config.log_retention, [&database](Time before) { return LogStore(database).prune(before); }},
      {config.log_retention, [&database](Time before) { return TaskHistory(database).prune(before); }},
      {config.job_retention, [&](Time before) { return prune_jobs(database, control, before); }},
      {config.dead_board_retention,
       [&](Time before) { return prune_boards(*policy, database, control, before); }}};
  std::erase_if(chores, [](const Chore& chore) { return chore.retention == 0s; });
  Duration interval = kLongestInterval;
  for (const Chore& chore : chores) interval = std::clamp(chore.retention, kShortestInterval, interval);
  return std::jthread([&credentials, &control, chores, interval](const std::stop_token& stop) {
    for (Time due; pause(stop, kShortestInterval);) {
      if (now() < due || control.standing().epoch() == 0) continue;
      due = now() + interval;
      try {
        credentials.drop_expired();
        for (const Chore& chore : chores) {
          for (bool more = true; more && !stop.stop_requested();) more = chore.prune(now() - chore.retention);
        }
      } catch (const Error& error) {
        log::warning("cannot delete what has expired: {}", error.what());
      }
    }
  });
}

}  // namespace tbhub::master
