#pragma once

#include <optional>
#include <set>
#include <string>

#include "common/base/paths.hpp"
#include "common/protocol/agent_info.hpp"
#include "master/core/model/board.hpp"

namespace tbhub::master {

struct Agent {
  std::string id;
  /// The digest of the key that the agent enrolled with.
  std::string key_digest;
  /// The master has filled in `gateway_host`.
  protocol::AgentInfo info;
  Time registered_at;
  /// A disabled agent gets no new boards. While the agent drains, its boards move to other agents.
  bool enabled = true;
  bool draining = false;
  /// True from when the agent connects until its link breaks. Unlike the link, this outlasts a change of
  /// leader.
  bool reachable = false;

  // Not stored.
  bool connected = false;
  Time disconnected_at;
  /// When the agent last dialled with another protocol version, unless it has stopped doing so.
  std::optional<Time> refused_at;
  std::set<std::string> board_allocation_ids;
  /// The memory that boards and jobs have reserved together.
  std::int64_t reserved_memory = 0;
  /// Jobs' allocations, which `board_allocation_ids` does not hold, and the resources that they take.
  std::set<std::string> rank_ids;
  std::int64_t reserved_millicpus = 0;
  std::set<std::string> reserved_gpus;

  [[nodiscard]] bool awaits_upgrade() const { return refused_at.has_value(); }
  /// A pod has a gateway of its own, so it serves without its agent.
  [[nodiscard]] bool can_serve(const Allocation& allocation) const {
    return reachable || allocation.gateway.port != 0;
  }
  /// `pinned_id` is empty for a task that may run on any agent of its pool.
  [[nodiscard]] bool is_candidate_for(const std::string& pool, const std::string& pinned_id) const {
    return info.pool == pool && (pinned_id.empty() || pinned_id == id);
  }
  [[nodiscard]] bool is_candidate_for(const BoardConfig& config) const {
    return is_candidate_for(config.pool, config.agent_id);
  }
  [[nodiscard]] bool shares(std::string_view path) const { return is_within_any(path, info.shared_roots); }
  [[nodiscard]] bool covers(std::string_view path) const {
    return shares(path) || is_within_any(path, info.local_roots);
  }

  static void stored_fields(auto& self, auto&& field) {
    field("id", self.id);
    field("key_digest", self.key_digest);
    field("info", self.info);
    field("registered_at", self.registered_at);
    field("enabled", self.enabled);
    field("draining", self.draining);
    field("reachable", self.reachable);
    field.unstored(self.connected, self.disconnected_at, self.refused_at, self.board_allocation_ids,
                   self.reserved_memory, self.rank_ids, self.reserved_millicpus, self.reserved_gpus);
  }
};

}  // namespace tbhub::master
