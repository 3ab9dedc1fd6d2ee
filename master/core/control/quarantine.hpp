#pragma once

#include <map>

#include "master/core/model/policy.hpp"
#include "master/core/scheduler/events.hpp"

namespace tbhub::master {

/// Finds the agent whose event the leader cannot apply or store. The agent would send that event to each new
/// leader again, so it is shut out for a while.
class Quarantine {
 public:
  /// Returns the ID of the agent that sent the event, or an empty one.
  static std::string sender_of(const event::Event& event);

  /// Records that a round with events of these senders has failed, and that the failure is not transient.
  void note_failure(const Strings& senders, const Policy& policy, Time time);
  /// Whether each event must be stored by itself, so that the next failure shows its cause.
  [[nodiscard]] bool is_searching(Time time) const { return time < searches_until_; }
  /// Throws if the agent is shut out.
  void require_admitted(const std::string& agent_id, Time time) const;

 private:
  Time searches_until_;
  std::map<std::string, Time> shut_out_until_;
};

}  // namespace tbhub::master
