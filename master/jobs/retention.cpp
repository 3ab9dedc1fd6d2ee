#include "master/jobs/retention.hpp"

#include "master/logs/log_tables.hpp"

namespace tbhub::master {
namespace {

constexpr std::size_t kJobsPrunedAtOnce = 200;

}  // namespace

bool prune_jobs(ConnectionPool& database, Control& control, Time before) {
  Strings old;
  for (const JobPtr& job : control.directory().jobs()) {
    if (old.size() < kJobsPrunedAtOnce && job->ended_at.value_or(before) < before) old.push_back(job->id);
  }
  if (old.empty()) return false;
  LogTables(database).clear(old);
  control.call(event::DeleteJobs{old});
  return true;
}

}  // namespace tbhub::master
