#pragma once

#include <optional>
#include <variant>

#include "common/base/time.hpp"
#include "common/protocol/profiling.hpp"

/// What trainers and the agent say to each other: Kineto's daemon protocol, and in its framing the news from
/// the modules in `hooks`. A datagram is a 64-bit size, a type in 32 bytes, and a payload of that size.
namespace tbhub::agent {

constexpr std::size_t kMaxDatagramBytes = 4096;

/// Each process that has imported PyTorch asks for a config every second.
struct KinetoPoll {
  int pid = 0;
  /// It is not while it traces.
  bool is_idle = false;
};

/// A process announces each GPU that it uses.
struct KinetoContext {};

struct MindSporePoll {
  /// With the last config that it was given.
  bool has_begun = false;
};

enum class Counter : std::uint8_t { Torch, MindSpore, MindSporeCallback };

struct StepReport {
  int pid = 0;
  Counter counter = Counter::Torch;
  std::int64_t steps = 0;
  /// By the trainer's own clock.
  Duration at{};
  bool is_tracing = false;
};

using Datagram = std::variant<KinetoPoll, KinetoContext, MindSporePoll, StepReport>;

/// Nothing unless it is well-formed.
std::optional<Datagram> parse_datagram(std::string_view bytes);
/// With the config, if the question was a poll. Empty for what takes no reply.
std::string reply_to(const Datagram& question, std::string_view config);

/// A trace begins once `start` steps are done; with zero, at the next.
std::string kineto_config(const protocol::CaptureOrder& order, std::int64_t start, std::string_view folder);
std::string mindspore_config(const protocol::CaptureOrder& order, std::int64_t start, std::int64_t steps,
                             std::string_view folder);
/// It replaces one that has not begun.
constexpr std::string_view kIdleMindSporeConfig = "NPU_MONITOR_START=false";

/// The process that a file of Kineto's is from, or zero.
int writer_of_trace(std::string_view name);

}  // namespace tbhub::agent
