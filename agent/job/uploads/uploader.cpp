#include "agent/job/uploads/uploader.hpp"

#include "common/base/crypto.hpp"
#include "common/base/error.hpp"
#include "common/base/paths.hpp"
#include "common/base/pause.hpp"
#include "common/base/thread.hpp"
#include "common/events/records.hpp"

namespace tbhub::agent {
namespace {

/// Google Cloud Storage takes one write a second to an object.
constexpr Duration kUploadInterval = 1s;
constexpr Duration kMaxUploadInterval = 30s;

}  // namespace

Uploader::Uploader(std::vector<Target> targets, Path checkpoints, std::int64_t max_bytes, Warn warn)
    : targets_(std::move(targets)),
      checkpoints_(std::move(checkpoints)),
      max_bytes_(max_bytes),
      warn_(std::move(warn)) {
  if (targets_.empty()) return;
  for (Worker* worker : {&events_, &others_})
    threads_.push_back(start_loop("a rank's uploader",
                                  [this, worker](const std::stop_token& stop) { work(*worker, stop); }));
}

void Uploader::set_targets(std::vector<Target> targets) {
  const Lock lock(mutex_);
  targets_ = std::move(targets);
}

void Uploader::work(Worker& worker, const std::stop_token& stop) {
  for (Duration interval = kUploadInterval; pause(stop, interval);) {
    const bool was_healthy = !worker.problem;
    const Time began = now();
    pass(worker, false, stop);
    if (worker.problem && was_healthy && !stop.stop_requested())
      warn_("Cannot upload yet: " + worker.problem->text);
    interval = std::clamp(now() - began, kUploadInterval, kMaxUploadInterval);
  }
}

std::optional<Uploader::Problem> Uploader::finish(const std::stop_token& stop) {
  threads_.clear();
  for (Worker* worker : {&events_, &others_}) {
    pass(*worker, true, stop);
    // A job's result must not hang on one answer, since a store may word a passing fault in any way.
    if (worker->problem && !worker->problem->is_transient) pass(*worker, true, stop);
  }
  return events_.problem ? events_.problem : others_.problem;
}

void Uploader::pass(Worker& worker, bool is_last, const std::stop_token& stop) {
  std::map<std::string, Progress> files;
  std::int64_t bytes = 0;
  bool is_store_down = false;
  bool is_whole = true;
  std::int64_t own_bytes = 0;
  worker.problem.reset();
  Lock lock(mutex_);
  const std::vector<Target> targets = targets_;
  lock.unlock();
  for (const Target& target : targets) {
    is_whole &= walk_files(target.folder, [&](const FoundFile& found) {
      bytes += found.counted_bytes();
      if (events::is_event_file(found.name) != worker.takes_events) return;
      if (own_bytes + found.counted_bytes() > max_bytes_) return;
      own_bytes += found.counted_bytes();
      const std::string path = target.folder / found.path;
      Progress& progress = files[path] = worker.files[path];
      const Version version{found.status.st_ino, found.status.st_size, found.status.st_mtim.tv_sec,
                            found.status.st_mtim.tv_nsec};
      // A file other than an event file is left alone while it is being written.
      const bool is_unchanged = std::exchange(progress.seen, version) == version;
      if (progress.sent == version || is_store_down || !(is_unchanged || is_last || worker.takes_events))
        return;
      try {
        send(found, progress, target, stop);
      } catch (const Error& error) {
        worker.problem = {error.what(), is_transient(error)};
        is_store_down = error.code() != Code::FailedPrecondition || stop.stop_requested();
      } catch (const std::system_error& error) {
        worker.problem = Problem{error.what(), is_transient(error)};
      }
    });
  }
  worker.files = std::move(files);
  is_overfull_ = !is_whole || bytes > max_bytes_;
  if (is_overfull_) worker.problem = Problem{"they are " + over_limits(max_bytes_)};
}

void Uploader::send(const FoundFile& found, Progress& progress, const Target& target,
                    const std::stop_token& stop) const {
  const Fd file = found.open();
  if (!file) return;
  if (!progress.parts && events::is_event_file(found.name))
    progress.parts.emplace(checkpoints_ / digest(join_path(target.folder.filename().string(), found.path)));
  const auto send_part = [&](const std::string& suffix, std::string_view records) {
    target.bucket->write(found.path + suffix, memory_file(records), stop);
  };
  if (!progress.parts || !progress.parts->send_new_records(file, send_part))
    target.bucket->write(found.path, file, stop);
  progress.sent = progress.seen;
}

}  // namespace tbhub::agent
