#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/base/fields.hpp"

/// The parts of messages that concern the tracing and the monitoring of a job.
namespace tbhub::protocol {

/// One trace of a job's next steps, on each of some ranks.
struct CaptureOrder {
  /// Captures count from 1 within their job. Zero means that there is no capture.
  int id = 0;
  /// One of these two is zero.
  int steps = 0;
  std::int64_t duration_us = 0;
  /// Tracing begins once this many steps are done, or with zero as soon as it can.
  std::int64_t start_step = 0;
  /// The master chose that step, so that all ranks trace the same ones. A rank that misses it takes its next.
  bool is_start_loose = false;
  bool shapes = false;
  bool stacks = false;
  std::int64_t timeout_us = 0;
};
TBHUB_FIELDS(CaptureOrder, id, steps, duration_us, start_step, is_start_loose, shapes, stacks, timeout_us)

enum class CaptureState : std::uint8_t { Waiting, Tracing, Done, Failed };

struct TraceFile {
  std::string name;
  std::int64_t bytes = 0;

  bool operator==(const TraceFile&) const = default;
};
TBHUB_FIELDS(TraceFile, name, bytes)

/// One rank's part in a capture.
struct RankCapture {
  int rank = 0;
  CaptureState state = CaptureState::Waiting;
  std::string message;
  /// There is one trace for each of the rank's processes that trains.
  std::vector<TraceFile> traces;

  [[nodiscard]] bool is_open() const { return state < CaptureState::Done; }
  bool operator==(const RankCapture&) const = default;
};
TBHUB_FIELDS(RankCapture, rank, state, message, traces)

/// Where a capture's traces lie, within the job's logs.
inline std::string capture_folder(int id) { return "profile/" + std::to_string(id); }

/// How a rank is doing now.
struct RankSample {
  int rank = 0;
  /// How many steps the rank has done, or -1.
  std::int64_t step = -1;
  /// Zero means that the time is not known.
  double step_seconds = 0;
  /// The rest is measured only while the job is monitored.
  bool is_measured = false;
  double cpus = 0;
  std::int64_t memory_bytes = 0;
  // The rates are in bytes a second.
  double read_rate = 0;
  double write_rate = 0;
  double receive_rate = 0;
  double send_rate = 0;
};
TBHUB_FIELDS(RankSample, rank, step, step_seconds, is_measured, cpus, memory_bytes, read_rate, write_rate,
             receive_rate, send_rate)

}  // namespace tbhub::protocol
