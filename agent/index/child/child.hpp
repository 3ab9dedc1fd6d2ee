#pragma once

#include <stop_token>

#include "agent/index/child/channel.hpp"
#include "common/base/error.hpp"
#include "common/base/process.hpp"

namespace tbhub::agent {

struct ChildOutOfMemory : Error {
  using Error::Error;
};

/// This program, run again to parse what users wrote. It has none of the agent's memory, variables or
/// descriptors, and ends with the channel. Calls block, and throw errors that say how it ended.
class Child {
 public:
  /// `role` is its only argument. A `memory_bytes` of zero is no limit.
  Child(std::string_view role, std::int64_t memory_bytes);
  Child(const Child&) = delete;
  ~Child();

  /// Sends a message, and returns the answer.
  std::string ask(std::string_view message, int attached, const std::stop_token& stop);
  /// Any thread may wait for it.
  [[nodiscard]] const Process& process() const { return process_; }

 private:
  Child(std::string_view role, std::int64_t memory_bytes, std::pair<Fd, Fd> sockets);
  [[noreturn]] void fail(std::string_view why) const;

  std::string role_;
  /// Takes what it prints, which is only ever why it ends.
  Fd output_ = memory_file("");
  ChildChannel channel_;
  Process process_;
};

/// The child's end.
ChildChannel channel_to_agent();

}  // namespace tbhub::agent
