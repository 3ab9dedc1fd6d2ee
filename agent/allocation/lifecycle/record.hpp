#pragma once

#include <optional>

#include "common/protocol/allocation.hpp"

namespace tbhub::agent {

/// What an allocation runs: a TensorBoard, or one rank of a job.
enum class Kind : std::uint8_t { Board, Rank };

/// What a restarted agent must know of an allocation. Later releases must be able to read it.
struct Record {
  /// A board's spec without its sources, which hold credentials. A rank has none, and waits for the master to
  /// repeat its order.
  protocol::AllocationSpec spec;
  /// The container's command may have begun.
  bool started = false;
  std::optional<protocol::Exit> exit;

  /// The port on which a rank's peers reach it.
  int port = 0;

  /// A board has served. The fields below this one are a board's too.
  bool ready = false;
  /// The first release stored no version.
  int launcher_version = 1;
  /// TensorBoard reads the event files itself, and not the index.
  bool uses_python_loader = false;
  /// The number of scalars that `--samples_per_plugin` asks for.
  std::optional<std::int64_t> scalar_samples;
};
TBHUB_FIELDS(Record, spec, started, exit, port, ready, launcher_version, uses_python_loader, scalar_samples)

}  // namespace tbhub::agent
