#include "agent/job/profiling/datagrams.hpp"

#include <fmt/core.h>

#include <array>
#include <cstring>
#include <limits>

#include "common/base/text.hpp"

namespace tbhub::agent {
namespace {

constexpr std::size_t kTypeBytes = 32;
constexpr std::size_t kDatagramHeaderBytes = sizeof(std::uint64_t) + kTypeBytes;
/// In a poll, the first process ID follows a mask, a count and a job's number.
constexpr std::size_t kFirstPid = 16;
constexpr std::int32_t kActivitiesBit = 2;
constexpr std::string_view kTraceStem = "trace";

template <class Number>
Number number_at(std::string_view bytes, std::size_t offset) {
  Number number = 0;
  std::memcpy(&number, bytes.data() + offset, sizeof number);
  return number;
}

template <class Number>
std::string bytes_of(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::string frame(std::string type, std::string_view payload) {
  type.resize(kTypeBytes);
  return bytes_of<std::uint64_t>(payload.size()).append(type).append(payload);
}

std::int64_t count_in(std::string_view text, std::int64_t most) {
  const std::int64_t count = parse_integer(text).value_or(-1);
  return count > most ? -1 : count;
}

std::optional<Datagram> parse_step_report(std::string_view payload) {
  constexpr std::array<std::string_view, 3> kCounters{"torch", "mindspore", "mindspore-callback"};
  constexpr std::int64_t kMost = std::numeric_limits<int>::max();
  const std::vector<std::string_view> fields = split(payload, ' ');
  if (fields.size() != 5 || !contains(kCounters, fields[1])) return std::nullopt;
  const StepReport report{static_cast<int>(std::max<std::int64_t>(count_in(fields[0], kMost), 0)),
                          static_cast<Counter>(std::ranges::find(kCounters, fields[1]) - kCounters.begin()),
                          count_in(fields[2], kMost), Duration(count_in(fields[3], kMost * kMost)),
                          fields[4] == "1"};
  if (report.pid == 0 || report.steps < 0 || report.at < 0s) return std::nullopt;
  return report;
}

}  // namespace

std::optional<Datagram> parse_datagram(std::string_view bytes) {
  if (bytes.size() < kDatagramHeaderBytes ||
      number_at<std::uint64_t>(bytes, 0) != bytes.size() - kDatagramHeaderBytes)
    return std::nullopt;
  std::string_view type = bytes.substr(sizeof(std::uint64_t), kTypeBytes);
  type = type.substr(0, type.find('\0'));
  const std::string_view payload = bytes.substr(kDatagramHeaderBytes);
  if (type == "req" && payload.size() >= kFirstPid + sizeof(std::int32_t))
    return KinetoPoll{number_at<std::int32_t>(payload, kFirstPid),
                      (number_at<std::int32_t>(payload, 0) & kActivitiesBit) != 0};
  if (type == "ctxt") return KinetoContext{};
  if (type == "mindspore") return MindSporePoll{payload == "1"};
  return type == "step" ? parse_step_report(payload) : std::nullopt;
}

std::string reply_to(const Datagram& question, std::string_view config) {
  if (std::holds_alternative<StepReport>(question)) return "";
  // The reply says how many processes use that GPU.
  if (std::holds_alternative<KinetoContext>(question)) return frame("ctxt", bytes_of<std::int32_t>(1));
  return frame(std::holds_alternative<KinetoPoll>(question) ? "req" : "mindspore", config);
}

std::string kineto_config(const protocol::CaptureOrder& order, std::int64_t start, std::string_view folder) {
  std::string config = fmt::format(
      "ACTIVITIES_LOG_FILE={}/{}.pt.trace.json\nPROFILE_REPORT_INPUT_SHAPES={}\nPROFILE_WITH_STACK={}\n",
      folder, kTraceStem, order.shapes, order.stacks);
  if (order.steps == 0) {
    return config +
           fmt::format(
               "PROFILE_START_TIME=0\nACTIVITIES_WARMUP_PERIOD_SECS=0\nACTIVITIES_DURATION_MSECS={}\n",
               Duration(order.duration_us) / 1ms);
  }
  config += start > 1 ? fmt::format("PROFILE_START_ITERATION={}\n", start - 1)
                      : "PROFILE_START_ITERATION=0\nPROFILE_START_ITERATION_ROUNDUP=1\n";
  return config + fmt::format("ACTIVITIES_ITERATIONS={}\n", order.steps);
}

std::string mindspore_config(const protocol::CaptureOrder& order, std::int64_t start, std::int64_t steps,
                             std::string_view folder) {
  return fmt::format(
      "ACTIVITIES_LOG_FILE={}\nPROFILE_START_STEP={}\nACTIVITIES_ITERATIONS={}\nPROFILE_ANALYSE=true\n"
      "PROFILE_ACTIVITIES=CPU\nPROFILE_RECORD_SHAPES={}\nPROFILE_WITH_STACK={}",
      folder, start, steps, order.shapes, order.stacks);
}

int writer_of_trace(std::string_view name) {
  name = name.substr(0, name.find('.'));
  if (!name.starts_with(kTraceStem) || name.size() <= kTraceStem.size()) return 0;
  return static_cast<int>(std::max<std::int64_t>(
      count_in(name.substr(kTraceStem.size() + 1), std::numeric_limits<int>::max()), 0));
}

}  // namespace tbhub::agent
