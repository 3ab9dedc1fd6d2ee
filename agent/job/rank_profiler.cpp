#include "agent/job/rank_profiler.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "agent/job/capture_record.hpp"
#include "agent/sync/paths/creation.hpp"
#include "agent/sync/paths/deletion.hpp"
#include "common/base/error.hpp"
#include "common/base/log.hpp"
#include "common/base/thread.hpp"

namespace tbhub::agent {
namespace {

using protocol::CaptureState;

constexpr Duration kOpenInterval = 200ms;
constexpr Duration kIdleInterval = 5s;
/// The thread works for at most this part of its time, however many files the rank makes.
constexpr int kWaitPerWork = 4;
constexpr Duration kLongestInterval = 10s;
constexpr std::int64_t kTraceAllowance = kMaxTraceBytes * static_cast<std::int64_t>(kMaxTracesPerRank);
constexpr Duration kOldFolderLife = 1min;
/// A trainer gathers its trace in memory.
constexpr double kFullestMemory = 0.9;

std::string folder_name(int id) { return fmt::format("capture-{}", id); }

}  // namespace

RankProfiler::RankProfiler(const RankContext& context, const RankFiles& files, Reporter& reporter)
    : context_(context), files_(files), reporter_(reporter) {
  try {
    if (!files.has_hooks()) throw Error(Code::FailedPrecondition, "it runs with TBHUB_PROFILING=off");
    socket_ = std::make_unique<HookSocket>(files.make_hook_folder());
  } catch (const std::exception& error) {
    socket_error_ = error.what();
  }
  thread_ = start_loop("a rank's profiler", [this](const std::stop_token& stop) { work(stop); });
}

void RankProfiler::obey(const protocol::CaptureOrder& order) {
  const Lock lock(mutex_);
  wanted_ = order;
  changed_.notify_all();
}

StepRate RankProfiler::step_rate() const {
  StepRate step_rate;
  if (socket_)
    socket_->with_trainers([&step_rate](const Trainers& trainers) { step_rate = trainers.step_rate(); });
  return step_rate;
}

void RankProfiler::finish(const std::stop_token& stop) {
  thread_ = {};
  advance(true, stop);
}

void RankProfiler::work(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    Lock lock(mutex_);
    const int seen = wanted_.id;
    lock.unlock();
    const Time began = now();
    advance(false, stop);
    if (began - cleaned_at_ >= kIdleInterval) clean_up();
    const Duration rest = std::clamp((now() - began) * kWaitPerWork, is_open_ ? kOpenInterval : kIdleInterval,
                                     kLongestInterval);
    lock.lock();
    changed_.wait_for(lock, stop, rest, [&]() REQUIRES(mutex_) { return wanted_.id != seen; });
  }
}

void RankProfiler::advance(bool has_rank_ended, const std::stop_token& stop) {
  Lock lock(mutex_);
  const protocol::CaptureOrder wanted = wanted_;
  lock.unlock();
  if (wanted.id != id_) close();
  try {
    if (wanted.id > id_) begin(wanted);
    if (is_open_) check_traces(has_rank_ended, stop);
  } catch (const std::exception& error) {
    if (stop.stop_requested()) return;
    const bool will_retry = is_transient(error) && !has_rank_ended && is_open_ && now() < times_.deadline;
    report({.state = will_retry ? CaptureState::Tracing : CaptureState::Failed, .message = error.what()});
  }
}

void RankProfiler::begin(const protocol::CaptureOrder& order) {
  id_ = order.id;
  finished_ = 0;
  result_ = {};
  if (!socket_) throw Error(Code::FailedPrecondition, "it has no profiler hook: {}", socket_error_);
  times_ = {.heard_at = now(), .deadline = now() + Duration(order.timeout_us)};
  if (const std::optional<CaptureRecord> record = load_capture_record(files_.folder());
      record && record->id == id_) {
    times_.deadline = record->deadline;
    if (!record->result.is_open()) return report(record->result);
  } else {
    refuse_if_short_of_memory();
    save_capture_record(files_.folder(), {id_, times_.deadline});
  }
  make_subfolder(open_file(files_.hook_folder(), O_PATH), folder_name(id_), files_.user());
  is_open_ = true;
  socket_->with_trainers([&](Trainers& trainers) {
    trainers.begin_capture(order, short_path_of(files_.hook_folder()) / folder_name(id_));
  });
}

void RankProfiler::refuse_if_short_of_memory() const {
  const protocol::AllocationSpec& spec = files_.order().container;
  if (!context_.has_containers()) return;
  const std::int64_t used = context_.driver.usage(spec.id).memory_bytes;
  if (static_cast<double>(used) > kFullestMemory * static_cast<double>(spec.memory_bytes))
    throw Error(Code::ResourceExhausted, "it uses {} of its {}, so a trace could make it run out of memory",
                format_size(used), format_size(spec.memory_bytes));
}

void RankProfiler::check_traces(bool has_rank_ended, const std::stop_token& stop) {
  const FoundTraces found = find_traces(files_.hook_folder(), folder_name(id_));
  const Time time = now();
  Trainers::CaptureProgress progress;
  socket_->with_trainers([&](Trainers& trainers) {
    for (const int pid : found.writers) trainers.note_writer(pid);
    progress = trainers.progress(time);
  });
  if (progress.expected > 0) times_.heard_at = time;
  if (std::exchange(finished_, found.finished.size()) != found.finished.size()) times_.grown_at = time;
  times_.has_rank_ended = has_rank_ended;
  protocol::RankCapture result = capture_state(found, progress, times_, time);
  if (result.state == CaptureState::Done) {
    for (const auto& [name, trace] : found.finished)
      result.traces.push_back(store(trace, result.traces.size(), stop));
  }
  report(std::move(result));
}

protocol::TraceFile RankProfiler::store(const Fd& trace, std::size_t index,
                                        const std::stop_token& stop) const {
  const std::string name = fmt::format("rank-{}{}.pt.trace.json.gz", files_.order().rank.rank,
                                       index == 0 ? "" : fmt::format("-process-{}", index));
  const std::int64_t bytes = files_.add_to_logs(
      join_path(protocol::capture_folder(id_), name),
      [&](const Fd& file) { compress_trace(trace, file, stop); }, stop);
  return {name, bytes};
}

void RankProfiler::report(protocol::RankCapture result) {
  if (result == result_) return;
  result_ = std::move(result);
  reporter_.set_capture(id_, result_);
  if (result_.is_open()) return;
  close();
  try {
    save_capture_record(files_.folder(), {id_, times_.deadline, result_});
  } catch (const std::system_error& error) {
    log::warning("cannot save the end of a capture: {}", error.what());
  }
}

void RankProfiler::close() {
  if (!std::exchange(is_open_, false)) return;
  socket_->with_trainers([](Trainers& trainers) { trainers.end_capture(); });
  old_folders_.emplace_back(folder_name(id_), now() + kOldFolderLife);
}

void RankProfiler::clean_up() {
  cleaned_at_ = now();
  const std::string top = files_.hook_folder();
  try {
    for (; !old_folders_.empty() && old_folders_.front().second < now(); old_folders_.pop_front())
      delete_folder(top, old_folders_.front().first, {.allowed = {top}, .hidden = top + "/dynolog"});
    std::int64_t bytes = 0;
    const bool is_whole = walk_files(top, [&bytes](const FoundFile& file) { bytes += file.counted_bytes(); });
    // A trace that was asked for is no reason to end the job.
    is_overfull_ =
        !is_whole || bytes > context_.disk_bytes + (is_open_ || !old_folders_.empty() ? kTraceAllowance : 0);
  } catch (const std::exception& error) {
    log::warning("cannot tidy {}: {}", top, error.what());
  }
}

}  // namespace tbhub::agent
