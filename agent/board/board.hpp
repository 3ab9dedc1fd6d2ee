#pragma once

#include "agent/allocation/local_workload.hpp"
#include "agent/allocation/table.hpp"
#include "agent/board/start_gate.hpp"
#include "agent/board/warm_pool.hpp"
#include "agent/gateway/gateway.hpp"
#include "agent/sync/mirror/mirror.hpp"

namespace tbhub::agent {

/// What all the boards on an agent share.
struct BoardContext {
  Driver& driver;
  Gateway& gateway;
  Cache& cache;
  Path state_dir;
  SendToMaster send;
  FetchFeed feed;
  AskVisibility ask_visibility;
  /// Is set only in a pod that keeps its cache on a claim; see `BoardFolder`.
  Path beside_cache;
  std::shared_ptr<StartGate> start_gate = std::make_shared<StartGate>();
};

/// Begins a board, in the warm container if one is given.
NewAllocation begin_board(const BoardContext& context, protocol::AllocationSpec spec,
                          std::optional<WarmContainer> warm);
/// Adds the boards that the state directory records to the table.
void adopt_boards(const BoardContext& context, AllocationTable& table);

}  // namespace tbhub::agent
