#include "master/summaries/summariser.hpp"

#include "common/base/log.hpp"
#include "common/base/pause.hpp"
#include "common/base/thread.hpp"
#include "master/http/replies.hpp"

namespace tbhub::master {
namespace {

constexpr Duration kJobCheckInterval = 500ms;
constexpr Duration kLeastRest = 5s;
constexpr Duration kLongestRest = 2min;
constexpr int kRestPerWork = 10;
/// After this long, an ended job that could not be read waits until somebody looks at its experiment.
constexpr Duration kEndedJobWindow = 10min;
/// A client that still waits for an import has asked again by then.
constexpr Duration kAbandonedImport = kMaxSummaryWait + 5s;
/// A person who was told to try again gets the reading that they began, if they do so within this time.
constexpr Duration kRetryWindow = 10min;

}  // namespace

Summariser::Summariser(const SummaryContext& context)
    : context_(context),
      thread_(start_loop("the summariser", [this](const std::stop_token& stop) { follow_jobs(stop); })) {}

void Summariser::stop() {
  thread_ = {};
  context_.fetcher.stop();
  workers_.stop();
}

std::shared_future<Strings> Summariser::refresh(Request request) {
  const Lock lock(mutex_);
  return enqueue(std::move(request));
}

std::optional<Strings> Summariser::refresh_for_ranking(Request request, Duration limit) {
  const std::pair key(request.experiment_id, request.user_id);
  Lock lock(mutex_);
  std::erase_if(overdue_,
                [time = now()](const auto& entry) { return entry.second.second + kRetryWindow < time; });
  const auto earlier = overdue_.extract(key);
  const std::shared_future<Strings> problems = earlier ? earlier.mapped().first : enqueue(std::move(request));
  lock.unlock();
  if (problems.wait_for(limit) == std::future_status::ready) return problems.get();
  lock.lock();
  overdue_[key] = {problems, now()};
  return std::nullopt;
}

Strings Summariser::keep_fresh(Request request) {
  const Lock lock(mutex_);
  std::erase_if(pages_, [time = now()](const auto& page) {
    return !page.second.is_busy && page.second.next_at + kLongestRest < time;
  });
  Pace& pace = pages_[request.experiment_id];
  if (!pace.is_busy && now() >= pace.next_at) {
    enqueue(std::move(request));
    pace.is_busy = true;
  }
  return pace.problems;
}

std::shared_future<Strings> Summariser::enqueue(Request request) {
  const int id = request.experiment_id;
  if (const auto found = waiting_.find(id); found != waiting_.end()) {
    Request& joined = found->second.request;
    if (joined.trial_ids.empty() || request.trial_ids.empty()) {
      joined.trial_ids.clear();
    } else {
      joined.trial_ids.merge(request.trial_ids);
    }
    if (request.open_board) joined.open_board = std::move(request.open_board);
    return found->second.result;
  }
  // One experiment's refreshes run one at a time, so that an older reading never replaces a newer one.
  if (!workers_.submit({std::to_string(request.user_id), std::to_string(id)},
                       [this, id, time = now()] { work_off(id, time); }))
    throw master_busy();
  return waiting_.emplace(id, Waiting{std::move(request)}).first->second.result;
}

void Summariser::work_off(int experiment_id, Time asked_at) {
  Lock lock(mutex_);
  Waiting work = std::move(waiting_.extract(experiment_id).mapped());
  const std::set<int>& only = work.request.trial_ids;
  std::vector<int> ended;
  std::ranges::copy_if(only, std::back_inserter(ended),
                       [this](int id) REQUIRES(mutex_) { return ended_.contains(id); });
  lock.unlock();
  Strings problems;
  try {
    problems = refresh_summaries(context_, experiment_id, only, work.request.open_board);
  } catch (const std::exception& error) {
    problems = {is_transient(error) ? master_busy().what() : error.what()};
  }
  for (const std::string& problem : problems)
    log::debug("the summaries of experiment {}: {}", experiment_id, problem);

  const Time next_at = now() + std::clamp((now() - asked_at) * kRestPerWork, kLeastRest, kLongestRest);
  lock.lock();
  if (only.empty() && pages_.contains(experiment_id)) pages_[experiment_id] = {false, next_at, problems};
  if (jobs_.contains(experiment_id)) jobs_[experiment_id] = {false, next_at};
  for (const int id : ended) ended_[id] = problems.empty();
  work.promise.set_value(std::move(problems));
}

void Summariser::follow_jobs(const std::stop_token& stop) {
  bool has_work = false;
  for (std::uint64_t seen = 0; pause(stop, kJobCheckInterval);) {
    if (context_.control.leader_state().epoch() == 0) continue;
    const std::uint64_t version = context_.master.directory.version();
    if (std::exchange(seen, version) != version || has_work) has_work = refresh_jobs();
  }
}

bool Summariser::refresh_jobs() {
  const std::vector<JobPtr> jobs = context_.master.directory.jobs();
  const Time time = now();
  std::map<int, Request> requests;
  std::set<int> with_new_ends;
  const Lock lock(mutex_);
  const std::map<int, bool> before = std::exchange(ended_, {});
  for (const JobPtr& job : jobs) {
    if (job->ended_at.value_or(time) < time - kEndedJobWindow || !job->started_at()) continue;
    const JobSpec& spec = *job->spec;
    if (job->ended_at) {
      const auto known = before.find(spec.trial_id);
      if (known == before.end()) with_new_ends.insert(spec.experiment_id);
      ended_[spec.trial_id] = known != before.end() && known->second;
      if (ended_[spec.trial_id]) continue;
    }
    requests.try_emplace(spec.experiment_id, Request{spec.experiment_id, job->owner_id})
        .first->second.trial_ids.insert(spec.trial_id);
  }
  std::erase_if(jobs_, [&requests](const auto& entry) { return !requests.contains(entry.first); });
  for (auto& [id, request] : requests) {
    // A job that has just begun has written nothing yet.
    Pace& pace = jobs_.try_emplace(id, Pace{.next_at = time + (kLeastRest / 2)}).first->second;
    if (!with_new_ends.contains(id) && (pace.is_busy || time < pace.next_at)) continue;
    enqueue(std::move(request));
    pace.is_busy = true;
  }
  return !requests.empty();
}

std::shared_future<ImportResult> Summariser::import(const std::string& key, const Call& call,
                                                    ImportRequest request) {
  const Lock lock(mutex_);
  std::erase_if(imports_, [time = now()](const auto& entry) {
    return entry.second.asked_at + kAbandonedImport < time &&
           entry.second.result.wait_for(0s) == std::future_status::ready;
  });
  if (!imports_.contains(key)) {
    const auto task = std::make_shared<std::packaged_task<ImportResult()>>(
        [this, call, wanted = std::move(request)] { return import_runs(context_, call, wanted); });
    std::shared_future<ImportResult> result = task->get_future();
    // A user's imports take one thread, which leaves the other to their jobs.
    const std::string user = std::to_string(call.user().id);
    if (!workers_.submit({user, "imports of " + user}, [task] { (*task)(); })) throw master_busy();
    imports_[key].result = std::move(result);
  }
  imports_[key].asked_at = now();
  return imports_[key].result;
}

void Summariser::collect_import(const std::string& key) {
  const Lock lock(mutex_);
  imports_.erase(key);
}

}  // namespace tbhub::master
