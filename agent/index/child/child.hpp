#pragma once

#include <stop_token>

#include "agent/index/child/channel.hpp"
#include "common/base/error.hpp"
#include "common/base/process.hpp"

namespace tbhub::agent {

struct ChildOutOfMemory : Error {
  using Error::Error;
};

/// This program, run again to parse what users wrote. The child has none of the agent's memory, variables or
/// descriptors, and ends when the channel closes. Calls block, and throw errors that say how the child ended.
class Child {
 public:
  /// `role` is the child's only argument. A `memory_bytes` of zero means no limit.
  Child(std::string_view role, std::int64_t memory_bytes);
  Child(const Child&) = delete;
  ~Child();

  /// Sends a message, and returns the answer.
  std::string ask(std::string_view message, int attached, const std::stop_token& stop);
  /// Any thread may wait for the process.
  [[nodiscard]] const Process& process() const { return process_; }

 private:
  Child(std::string_view role, std::int64_t memory_bytes, std::pair<Fd, Fd> sockets);
  [[noreturn]] void fail(std::string_view why) const;

  std::string role_;
  /// Collects the child's output. A child prints only the reason why it ends.
  Fd output_ = memory_file("");
  ChildChannel channel_;
  Process process_;
};

/// Returns the child's end of the channel.
ChildChannel channel_to_agent();

}  // namespace tbhub::agent
