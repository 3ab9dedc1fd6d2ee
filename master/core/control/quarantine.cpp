#include "master/core/control/quarantine.hpp"

#include "common/base/log.hpp"

namespace tbhub::master {
namespace {

constexpr Duration kSearchTime = 30s;
constexpr Duration kQuarantineMargin = 1min;

/// A quarantine outlasts any `agent_reconnect_wait`, so that the agent's tasks have moved when it returns.
Duration quarantine_time(const Policy& policy) {
  Duration longest = Pool().agent_reconnect_wait;
  for (const auto& [name, pool] : policy.pools) longest = std::max(longest, pool.agent_reconnect_wait);
  return longest + kQuarantineMargin;
}

}  // namespace

std::string Quarantine::sender_of(const event::Event& event) {
  return std::visit(
      [](const auto& body) -> std::string {
        if constexpr (requires { body.message; } || requires { body.hello; }) {
          return body.agent_id;
        } else {
          return "";
        }
      },
      event);
}

void Quarantine::note_failure(const Strings& senders, const Policy& policy, Time time) {
  if (senders.size() > 1) searches_until_ = time + kSearchTime;
  if (senders.size() != 1 || senders.front().empty()) return;
  searches_until_ = {};
  shut_out_until_[senders.front()] = time + quarantine_time(policy);
  log::error("agent {} has caused that, and is shut out for {}", senders.front(),
             format_duration(quarantine_time(policy)));
}

void Quarantine::require_admitted(const std::string& agent_id, Time time) const {
  if (const auto found = shut_out_until_.find(agent_id);
      found != shut_out_until_.end() && time < found->second)
    throw Error(Code::Unavailable, "agent {} has sent what the master cannot store", agent_id);
}

}  // namespace tbhub::master
