#pragma once

#include <variant>

#include "agent/allocation/lifecycle/orders.hpp"
#include "common/base/text.hpp"

/// What an allocation's lifecycle can be told.
namespace tbhub::agent::event {

/// Time has passed.
struct Tick {};

// One of these two answers each batch of actions.

struct Done {};

/// An action threw, so the rest of its batch was skipped. A failure while watching is told the same way.
struct Failed {
  std::string message;
  /// By the rule of `tbhub::is_transient`.
  bool is_transient = false;
  /// A system call failed, so the cause lies with this machine.
  bool is_system_error = false;
};

// What an action has found out. These come before the batch's answer.

/// `Inspect` found that the command has certainly not begun.
struct FoundUnstarted {};

/// `Prepare` has chosen a rank's port.
struct PortChosen {
  int port = 0;
};

/// What `StopWatching` found that may explain a failure.
struct Diagnosis {
  Strings last_lines;
  /// The last of those lines, if the launcher printed it as the cause of its failure.
  std::string launcher_error;
  bool is_disk_full = false;
};

/// `KeepFiles` has moved a rank's files to this folder.
struct FilesKept {
  std::string folder;
};

// What is seen while the container is watched.

/// A board's TensorBoard answers requests. The fields are those of `Record`.
struct Serving {
  bool uses_python_loader = false;
  std::optional<std::int64_t> scalar_samples;
};

/// A board that was closed to requests has none left in flight.
struct Drained {};

struct Ended {
  /// 128 plus the number of a fatal signal. It is absent if the container ended out of the agent's sight.
  std::optional<int> code;
  bool out_of_memory = false;
  std::int64_t memory_limit = 0;
};

/// The allocation cannot go on although its container may still run, as when a rank's files are too large.
struct Broken {
  protocol::Exit exit;
};

}  // namespace tbhub::agent::event

namespace tbhub::agent {

using Event = std::variant<Orders, event::Tick, event::Done, event::Failed, event::FoundUnstarted,
                           event::PortChosen, event::Diagnosis, event::FilesKept, event::Serving,
                           event::Drained, event::Ended, event::Broken>;

}  // namespace tbhub::agent
