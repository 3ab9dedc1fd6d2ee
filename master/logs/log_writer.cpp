#include "master/logs/log_writer.hpp"

#include "common/base/check.hpp"
#include "common/base/log.hpp"
#include "common/base/pause.hpp"
#include "common/base/thread.hpp"

namespace tbhub::master {
namespace {

/// This is twice what the ranks of the largest job send before they wait for a confirmation.
constexpr std::int64_t kMaxWaitingBytesPerAgent = 64 * kMiB;
constexpr std::int64_t kBytesPerRound = kMiB;
/// Each round costs the scheduler a commit, so rounds are this far apart, and further while they are long.
constexpr Duration kMinPause = 10ms;
constexpr Duration kMaxPause = 200ms;
constexpr Duration kWriteRetryInterval = 250ms;
constexpr int kMaxRefusals = 4;

}  // namespace

LogWriter::LogWriter(Control& control, ConnectionPool& database)
    : control_(control),
      tables_(database),
      thread_(start_loop("the log writer", [this](const std::stop_token& stop) { run(stop); })) {}

bool LogWriter::add(const std::string& agent_id, protocol::Logs logs) {
  const TaskPtr task = control_.directory().task(task_of(logs.allocation_id));
  if (!task || logs.lines.empty()) return false;
  const auto allocation = std::ranges::find(task->allocations, logs.allocation_id, &Allocation::id);
  if (allocation == task->allocations.end() || !allocation->holds_slot() || allocation->agent_id != agent_id)
    return false;

  Entry entry{.lines = {.agent_id = agent_id,
                        .allocation_id = std::move(logs.allocation_id),
                        .offset = logs.offset,
                        .count = std::ssize(logs.lines),
                        .time_us = logs.lines.back().time_us}};
  for (const protocol::LogLine& line : logs.lines)
    entry.bytes += std::ssize(line.text) + std::int64_t{sizeof line};
  const bool is_job = control_.directory().job(task->id) != nullptr;
  entry.batch = {task->id, allocation->number, std::move(logs.lines),
                 (is_job ? protocol::kMaxRankLogBytes : protocol::kMaxBoardLogBytes) / 2};

  const Lock lock(mutex_);
  std::int64_t& waiting = bytes_by_agent_[agent_id];
  if (waiting > kMaxWaitingBytesPerAgent)
    throw Error(Code::ResourceExhausted, "over {} of its log lines are waiting",
                format_size(kMaxWaitingBytesPerAgent));
  waiting += entry.bytes;
  by_owner_[task->owner_id].push_back(std::move(entry));
  arrived_.notify_one();
  return true;
}

void LogWriter::run(const std::stop_token& stop) {
  Lock lock(mutex_);
  while (arrived_.wait(lock, stop, [this]() REQUIRES(mutex_) { return !by_owner_.empty(); }) &&
         !stop.stop_requested()) {
    Entries round = take_round();
    lock.unlock();
    const Time began = now();
    write_round(std::move(round), stop);
    pause(stop, std::clamp(now() - began, kMinPause, kMaxPause));
    lock.lock();
  }
}

LogWriter::Entries LogWriter::take_round() {
  Entries round;
  std::set<std::string> allocations;
  for (std::int64_t bytes = 0; !by_owner_.empty() && bytes < kBytesPerRound;) {
    auto owner = by_owner_.upper_bound(last_owner_);
    if (owner == by_owner_.end()) owner = by_owner_.begin();
    const Entry& next = owner->second.front();
    if (!allocations.insert(next.lines.allocation_id).second) break;
    bytes += next.bytes;
    bytes_by_agent_[next.lines.agent_id] -= next.bytes;
    last_owner_ = owner->first;
    round.splice(round.end(), owner->second, owner->second.begin());
    if (owner->second.empty()) by_owner_.erase(owner);
  }
  return round;
}

void LogWriter::write_round(Entries round, const std::stop_token& stop) {
  std::vector<LogBatch> batches;
  for (Entry& entry : round) batches.push_back(std::move(entry.batch));
  const std::vector<std::int64_t> keys = write(batches, stop);
  if (keys.empty()) return;
  CHECK(keys.size() == batches.size());
  event::Logged logged;
  for (Entry& entry : round) {
    entry.lines.batch = keys[logged.lines.size()];
    logged.lines.push_back(std::move(entry.lines));
  }
  control_.tell(std::move(logged));
  try {
    for (std::size_t i = 0; i < batches.size(); ++i) tables_.drop_middle(batches[i], keys[i]);
  } catch (const Error& error) {
    log::debug("a long log is shortened later: {}", error.what());
  }
}

std::vector<std::int64_t> LogWriter::write(const std::vector<LogBatch>& batches,
                                           const std::stop_token& stop) {
  // The agents send their lines again to the next leader.
  for (int refusals = 0; control_.leader_state().epoch() != 0;) {
    try {
      return tables_.add(batches);
    } catch (const std::exception& error) {
      // A task that is deleted just then causes one refusal. Lines that never fit must not hold up all
      // others.
      if (!is_transient(error) && ++refusals == kMaxRefusals) {
        log::error("log lines are dropped: {}", error.what());
        return std::vector<std::int64_t>(batches.size());
      }
    }
    if (!pause(stop, kWriteRetryInterval)) break;
  }
  return {};
}

}  // namespace tbhub::master
