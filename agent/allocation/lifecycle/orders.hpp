#pragma once

#include <optional>

#include "common/protocol/messages.hpp"

/// What the master's messages mean for the life of an allocation.
namespace tbhub::agent {

/// The sum of what the master has asked of one allocation since the agent started.
struct Orders {
  /// A `Run` or a `RunJob` has come, so the allocation has its credentials.
  bool has_spec = false;
  /// The master has stored that the agent holds this rank, and lets its command begin.
  bool may_start = false;
  bool must_stop = false;
  /// A board's requests in flight get a long time to finish.
  bool is_graceful = false;
  /// The master needs no more reports, and the allocation's files may go.
  bool is_released = false;
};

/// Returns the ID of the allocation that the message is for, or null if it is for the whole agent.
const std::string* allocation_id_of(const protocol::MasterMessage& message);

void add_order(Orders& orders, const protocol::MasterMessage& message);

/// Returns whether the message begins an allocation that the agent does not hold. Only `Prepare` begins a
/// rank, so an agent that has lost its records runs no command twice.
bool begins_allocation(const protocol::MasterMessage& message);

/// Returns the answer, if one is due, to any other message for an allocation that the agent does not hold.
std::optional<protocol::Report> report_for_unknown(const protocol::MasterMessage& message);

}  // namespace tbhub::agent
