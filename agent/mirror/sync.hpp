#pragma once

#include <stop_token>

#include "common/protocol/messages.hpp"

namespace tbhub::agent {

/// Keeps one source's part of a board's tree up to date. No call throws.
class Sync {
 public:
  struct Result {
    protocol::SourceStatus status;
    /// Something other than growth at a run's end happened, which a running loader would get wrong.
    bool needs_reload = false;
  };

  virtual ~Sync() = default;
  /// Looks at the source once and copies what is new.
  virtual Result pass(const std::stop_token& stop) = 0;
  /// Copies what the master has said is new, if this source hears from the master.
  virtual std::optional<Result> refresh(const std::stop_token& /*stop*/) { return std::nullopt; }
  /// May be called during a pass.
  [[nodiscard]] virtual bool has_events() const = 0;
};

/// One status for many problems.
std::string summary_of(const Strings& problems);

}  // namespace tbhub::agent
