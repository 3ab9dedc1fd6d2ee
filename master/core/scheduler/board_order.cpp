#include "master/core/scheduler/board_order.hpp"

#include "common/base/crypto.hpp"
#include "common/base/json.hpp"
#include "common/protocol/json.hpp"

namespace tbhub::master::scheduler {
namespace {

protocol::SourceSpec spec_of(const Source& source, const Board& board, const Policy& policy,
                             const Permissions& permissions) {
  protocol::SourceSpec spec{source.name, source.uri,     source.experiment_id,
                            source.glob, source.include, source.exclude};
  spec.privacy = {{{board.owner_id}}, personal_folders(policy), board.has_other_viewers()};
  if (source.added_by != 0) spec.privacy.audience.user_ids.push_back(source.added_by);
  if (source.is_upload()) {
    spec.uri = join_path(policy.uploads.storage, join_path(source.upload_id(), protocol::kUploadLogsFolder));
    spec.store = policy.own_store_for(spec.uri);
    spec.is_upload = true;
  } else if (source.experiment_id == 0) {
    spec.store = permissions.store_for(source.uri);
  } else {
    spec.feed_version =
        digest(dump_json(Json::array({source.trial_ids, policy.stores, policy.default_storage_store,
                                      permissions.for_source(source).places(), policy.allowed_paths,
                                      permissions.for_source(source).account()})));
  }
  return spec;
}

protocol::AllocationSpec spec_of(const Board& board, const Allocation& allocation, const Policy& policy,
                                 const Permissions& permissions) {
  protocol::AllocationSpec spec = policy.container_for(board);
  spec.id = allocation.id();
  spec.task_id = board.id;
  spec.owner_id = board.owner_id;
  spec.memory_bytes = allocation.memory_limit;
  spec.reserved_bytes = allocation.memory_reservation;
  std::vector<Source> own = board.sources;
  // The feed carries the rules for experiments.
  std::erase_if(own, [](const Source& source) { return source.experiment_id != 0; });
  spec.allowed_paths = permissions.reach(own, board.config.mounts);
  spec.writable_paths = permissions.writable_paths();
  spec.account = permissions.account();
  for (const Source& source : board.sources)
    spec.sources.push_back(spec_of(source, board, policy, permissions));
  return spec;
}

}  // namespace

void send_order(Step& step, const Board& board, const Allocation& allocation) {
  if (allocation.active() || allocation.hands_over) {
    step.send(allocation.agent_id,
              protocol::Run{spec_of(board, allocation, step.policy, step.permissions_of(board)),
                            allocation.logs_received});
  } else {
    step.send(allocation.agent_id, protocol::Stop{allocation.id(), allocation.logs_received,
                                                  allocation.exit_reason == ExitReason::Moved &&
                                                      board.exit_reason == ExitReason::None});
  }
}

void repeat_order(Step& step, const Board& board) {
  if (board.current().holds_slot() && step.state.agents.at(board.current().agent_id).connected)
    send_order(step, board, board.current());
}

}  // namespace tbhub::master::scheduler
