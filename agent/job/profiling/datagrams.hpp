#pragma once

#include <optional>
#include <variant>

#include "common/base/time.hpp"
#include "common/protocol/profiling.hpp"

/// The datagrams between trainers and the agent: Kineto's daemon protocol, and in the same framing the
/// reports of the modules in `hooks`. A datagram is a 64-bit size, a type in 32 bytes, and a payload of that
/// size.
namespace tbhub::agent {

constexpr std::size_t kMaxDatagramBytes = 4096;

/// Each process that has imported PyTorch asks for a config every second.
struct KinetoPoll {
  int pid = 0;
  /// False while the process is tracing.
  bool is_idle = false;
};

/// A process announces each GPU that it uses.
struct KinetoContext {};

struct MindSporePoll {
  /// True if MindSpore has acted on the last config that it was given.
  bool has_begun = false;
};

enum class Counter : std::uint8_t { Torch, MindSpore, MindSporeCallback };

struct StepReport {
  int pid = 0;
  Counter counter = Counter::Torch;
  std::int64_t steps = 0;
  /// The time by the trainer's own clock.
  Duration at{};
  bool is_tracing = false;
};

using Datagram = std::variant<KinetoPoll, KinetoContext, MindSporePoll, StepReport>;

/// Returns nothing if the datagram is malformed.
std::optional<Datagram> parse_datagram(std::string_view bytes);
/// Returns the reply, which carries `config` if the question was a poll. The result is empty if no reply is
/// due.
std::string reply_to(const Datagram& question, std::string_view config);

/// A trace begins once `start` steps are done, or at the next step if `start` is zero.
std::string kineto_config(const protocol::CaptureOrder& order, std::int64_t start, std::string_view folder);
std::string mindspore_config(const protocol::CaptureOrder& order, std::int64_t start, std::int64_t steps,
                             std::string_view folder);
/// This config cancels an earlier one that has not begun.
constexpr std::string_view kIdleMindSporeConfig = "NPU_MONITOR_START=false";

/// Returns the ID of the process that wrote a trace file of Kineto's, or zero.
int writer_of_trace(std::string_view name);

}  // namespace tbhub::agent
