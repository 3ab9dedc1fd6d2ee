#include "agent/job/profiling/measurements.hpp"

#include <cmath>

#include "agent/job/uploads/walk.hpp"
#include "common/base/paths.hpp"
#include "common/events/records.hpp"
#include "common/events/summaries.hpp"

namespace tbhub::agent {
namespace {

constexpr std::int64_t kTailBytes = 64 * kKiB;
/// A later timestamp, in seconds, is not a real time.
constexpr double kLatestTimestamp = 1e11;

using Seconds = std::chrono::duration<double>;

}  // namespace

protocol::RankSample sample_between(const protocol::Usage& before, const protocol::Usage& after,
                                    Duration span) {
  using protocol::Usage;
  // A sum over processes falls when one of them ends.
  const auto rate = [&](std::int64_t Usage::* count) {
    return static_cast<double>(std::max<std::int64_t>(after.*count - before.*count, 0)) /
           Seconds(span).count();
  };
  return {.is_measured = true,
          .cpus = rate(&Usage::cpu_us) / 1e6,
          .memory_bytes = after.memory_bytes,
          .read_rate = rate(&Usage::read_bytes),
          .write_rate = rate(&Usage::written_bytes),
          .receive_rate = rate(&Usage::received_bytes),
          .send_rate = rate(&Usage::sent_bytes)};
}

std::string as_scalars(const protocol::RankSample& sample, std::int64_t step, Time time) {
  constexpr auto kMebibyte = static_cast<double>(kMiB);
  std::string records;
  const auto add = [&](const std::string& name, double value) {
    events::append_scalar(records, "system/" + name, step, Seconds(time.time_since_epoch()).count(), value);
  };
  if (sample.step_seconds > 0) add("step_seconds", sample.step_seconds);
  add("cpus", sample.cpus);
  add("memory_mib", static_cast<double>(sample.memory_bytes) / kMebibyte);
  add("disk_read_mib_per_second", sample.read_rate / kMebibyte);
  add("disk_write_mib_per_second", sample.write_rate / kMebibyte);
  add("network_in_mib_per_second", sample.receive_rate / kMebibyte);
  add("network_out_mib_per_second", sample.send_rate / kMebibyte);
  return records;
}

void note_logged_step(StepRate& step_rate, const Fd& logs, Time time) {
  Fd newest;
  struct stat newest_status{};
  walk_files(logs.proc_path(), [&](const FoundFile& file) {
    const bool is_anothers = file.path.starts_with("rank-") || is_within(file.path, kMonitorFolder);
    if (!events::is_event_file(file.name) || is_anothers || file.status.st_mtime < newest_status.st_mtime)
      return;
    newest = file.open();
    newest_status = file.status;
  });
  if (!newest) return;
  const std::optional<events::StepTime> moment = events::latest_step(
      read_at(newest, std::max<std::int64_t>(newest_status.st_size - kTailBytes, 0), kTailBytes));
  if (moment && moment->step >= 0 && moment->time > 0 && moment->time < kLatestTimestamp)
    step_rate.note(moment->step, Duration(std::llround(moment->time * 1e6)), time);
}

}  // namespace tbhub::agent
