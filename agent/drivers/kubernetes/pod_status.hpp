#pragma once

#include <optional>
#include <set>

#include "common/base/json.hpp"
#include "common/protocol/messages.hpp"

namespace tbhub::agent::kubernetes {

/// What a pod's status means for its board.
struct PodStatus {
  std::string uid;
  std::set<std::string> claims;
  /// What the pod is waiting for or where it runs, for the board's log.
  std::string remark;
  bool is_being_deleted = false;
  bool is_retrying_pull = false;
  bool has_sidecar_started = false;
  /// The board's container has ended. The sidecar can say more of why.
  std::optional<protocol::Ended> board_end;
  /// The pod is of no more use, for another reason.
  std::optional<protocol::Exit> exit;
};

/// A null pod is one that has gone.
PodStatus status_of_pod(const Json& pod);

}  // namespace tbhub::agent::kubernetes
