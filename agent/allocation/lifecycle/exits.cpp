#include "agent/allocation/lifecycle/exits.hpp"

#include <fmt/core.h>

#include <csignal>

#include "common/base/process.hpp"

namespace tbhub::agent {
namespace {

using protocol::ExitCause;

Outcome outcome_for_board(const event::Ended& ended, bool was_ready) {
  if (ended.out_of_memory) {
    return {{ExitCause::OutOfMemory, fmt::format("TensorBoard ran out of memory at its limit of {}",
                                                 format_size(ended.memory_limit))},
            Explanation::LastLines};
  }
  if (!ended.code) return {{ExitCause::Crashed, "TensorBoard has gone"}, Explanation::LauncherError};
  const bool was_killed = *ended.code > kSignalCodes;
  return {{was_ready || was_killed ? ExitCause::Crashed : ExitCause::StartFailed,
           was_killed ? fmt::format("TensorBoard was killed by signal {}", *ended.code - kSignalCodes)
                      : fmt::format("TensorBoard exited with code {}", *ended.code)},
          Explanation::LauncherError};
}

Outcome outcome_for_rank(const event::Ended& ended) {
  if (!ended.code)
    return {{ExitCause::Crashed, "it has gone from its agent, without an exit code"}, Explanation::LastLines};
  const int code = *ended.code;
  if (code == 0) return {{ExitCause::Finished, "", 0}};
  if (ended.out_of_memory) {
    return {{ExitCause::OutOfMemory,
             fmt::format("it ran out of memory at its limit of {}; ask for more",
                         format_size(ended.memory_limit)),
             code},
            Explanation::LastLines};
  }
  const std::string signal = code > kSignalCodes && code < kSignalCodes + NSIG
                                 ? fmt::format(", as after signal {}", code - kSignalCodes)
                                 : "";
  return {{ExitCause::Crashed, fmt::format("it exited with code {}{}", code, signal), code},
          Explanation::LastLines};
}

}  // namespace

Outcome outcome_of_failure(Kind kind, const event::Failed& failure, bool was_up) {
  // The master starts such a board again, on another agent if it can. A rank is never started again.
  if (kind == Kind::Board && (failure.is_transient || failure.is_system_error))
    return {{ExitCause::AgentFault, failure.message}};
  return {{was_up ? ExitCause::Crashed : ExitCause::StartFailed, failure.message}};
}

Outcome outcome_of_end(Kind kind, const event::Ended& ended, bool was_ready) {
  return kind == Kind::Board ? outcome_for_board(ended, was_ready) : outcome_for_rank(ended);
}

Outcome outcome_of_slow_start(Duration limit) {
  return {
      {ExitCause::StartFailed,
       fmt::format("TensorBoard was not ready within {}, the master's task_container_defaults.start_timeout",
                   format_duration(limit))},
      Explanation::LastLines};
}

protocol::Exit explained(Kind kind, Outcome outcome, event::Diagnosis diagnosis) {
  protocol::Exit& exit = outcome.exit;
  Strings& lines = diagnosis.last_lines;
  if (outcome.explanation == Explanation::LauncherError && !diagnosis.launcher_error.empty()) {
    exit.message = diagnosis.launcher_error;
    if (!lines.empty()) lines.pop_back();
  }
  if (outcome.explanation != Explanation::None && !lines.empty())
    exit.message += "\nIts last log lines:\n  " + join(lines, "\n  ");
  // A full disk makes a board fail in many ways, and none of them is the board's fault.
  const bool has_failed = exit.cause == ExitCause::StartFailed || exit.cause == ExitCause::Crashed;
  if (kind == Kind::Board && has_failed && diagnosis.is_disk_full)
    return {ExitCause::AgentFault, "the agent's disk is full, and " + exit.message};
  return exit;
}

}  // namespace tbhub::agent
