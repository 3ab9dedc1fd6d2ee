// What users ask of boards.

#include "master/core/scheduler/board_fit.hpp"
#include "master/core/scheduler/board_identity.hpp"
#include "master/core/scheduler/board_lifecycle.hpp"
#include "master/core/scheduler/board_order.hpp"
#include "master/core/scheduler/board_placement.hpp"
#include "master/core/scheduler/handlers.hpp"
#include "master/core/scheduler/quotas.hpp"

namespace tbhub::master::scheduler {
namespace {

using protocol::LogLevel;

constexpr std::size_t kMaxLaunchKeys = 20;

void relocate(Board& board, const Locations& locations) {
  for (Source& source : board.sources) {
    const auto entry = locations.find(source.uri);
    if (entry != locations.end() && entry->second.found()) source.location = entry->second;
  }
}

/// Throws unless the board is allowed, and fits its quotas beside the other tasks.
void require_may_run(const Step& step, const Board& board, bool owner_asks) {
  step.permissions_of(board).require_board(board.sources, board.config);
  require_quotas(step.state, board, step.policy.memory_limit(board), owner_asks);
}

/// Returns whether the launch has been made before. Throws if its key was used for another launch.
bool is_repeat(Step& step, const LaunchKey& asked) {
  const auto found = step.state.boards_by_launch_key.find(asked.key);
  if (found == step.state.boards_by_launch_key.end()) return false;
  const Board& board = step.state.boards.at(found->second);
  const LaunchKey& known = *std::ranges::find(board.launch_keys, asked.key, &LaunchKey::key);
  if (known.body != asked.body) {
    throw Error(Code::AlreadyExists,
                "this Idempotency-Key has launched {} from another request; use a new key",
                quote(board.name));
  }
  step.receipt = {.board_id = board.id, .reused = known.reused};
  return true;
}

void note_reuse(Step& step, Board& board, const LaunchKey& asked) {
  std::vector<LaunchKey>& keys = board.launch_keys;
  if (keys.size() == kMaxLaunchKeys) {
    step.state.boards_by_launch_key.erase(keys[1].key);
    keys.erase(keys.begin() + 1);
  }
  keys.push_back({asked.key, asked.body, true});
  step.state.boards_by_launch_key[asked.key] = board.id;
  step.outcome.changed_tasks.insert(board.id);
}

void move_to_its_logs(Step& step, Board& board) {
  stop_allocation(step, board, ExitReason::Moved, "its logs are on another agent");
  step.log(board, LogLevel::Info, "Moving: its logs are on another agent");
  queue_allocation(step, board, {});
}

}  // namespace

void handle(Step& step, event::Launch& launch) {
  Board& wanted = launch.board;
  if (!wanted.launch_keys.empty() && is_repeat(step, wanted.launch_keys.front())) return;
  step.permissions_of(wanted).require_board(wanted.sources, wanted.config);

  Board* same = launch.reuse ? find_same_board(step, wanted) : nullptr;
  if (launch.is_named) require_unused_name(step, same == nullptr ? wanted : *same, wanted.name);
  if (same != nullptr) {
    step.receipt = {.board_id = same->id, .reused = true, .log_offset = same->log_count};
    if (same->exit_reason == ExitReason::None) {
      // The user is about to open the board, so it must not go to sleep a moment from now.
      same->watched_since = step.now;
    } else {
      require_quotas(step.state, *same, step.policy.memory_limit(*same), true);
      require_room_in_queue(step, same->owner_id);
      same->sources = std::move(wanted.sources);
      start_board(step, *same, "Started again by " + wanted.owner_name);
    }
    if (launch.is_named) set_name(step, *same, wanted.name, wanted.owner_name);
    if (!wanted.config.description.empty()) set_description(step, *same, wanted.config.description);
    for (const LaunchKey& asked : wanted.launch_keys) note_reuse(step, *same, asked);
    return;
  }

  const bool sleeps = launch.may_sleep && step.policy.wake_on_request;
  if (!sleeps) {
    require_quotas(step.state, wanted, step.policy.memory_limit(wanted), true);
    require_room_in_queue(step, wanted.owner_id);
  }
  wanted.created_at = wanted.last_activity = step.now;
  Board& board = step.state.boards.emplace(wanted.id, std::move(wanted)).first->second;
  step.state.boards_by_fingerprint.emplace(board.fingerprint, board.id);
  for (const LaunchKey& one : board.launch_keys) step.state.boards_by_launch_key[one.key] = board.id;
  start_board(step, board, "Launched by " + board.owner_name);
  if (sleeps) end_board(step, board, ExitReason::Idle, "nobody has opened it yet");
  step.receipt = {.board_id = board.id};
}

void handle(Step& step, const event::Rename& rename) {
  Board& board = step.requested_board(rename.board_id);
  if (rename.name) {
    require_unused_name(step, board, *rename.name);
    set_name(step, board, *rename.name, rename.by);
  }
  if (rename.description) set_description(step, board, *rename.description);
}

void handle(Step& step, const event::Kill& kill) {
  Board& board = step.requested_board(kill.board_id);
  if (board.exit_reason == ExitReason::None || board.exit_reason == ExitReason::Idle) {
    end_board(step, board, ExitReason::Killed, "killed by " + kill.by);
  }
}

void handle(Step& step, const event::Restart& restart) {
  Board& board = step.requested_board(restart.board_id);
  require_may_run(step, board, restart.by == board.owner_name);
  if (board.current().state != AllocationState::Queued) require_room_in_queue(step, board.owner_id);
  relocate(board, restart.locations);
  end_handover(step, board);
  stop_allocation(step, board, ExitReason::Restarted, "restarted by " + restart.by);
  board.runtime = {};
  // An allocation that was already stopping must not be charged to the new start either.
  for (Allocation& old : board.allocations) {
    if (old.holds_slot() && old.exit_reason == ExitReason::Idle) old.exit_reason = ExitReason::Restarted;
  }
  start_board(step, board, "Restarted by " + restart.by);
}

void handle(Step& step, const event::Share& share) {
  Board& board = step.requested_board(share.board_id);
  if (board.has_other_viewers()) return;
  board.was_shared = true;
  step.outcome.changed_tasks.insert(board.id);
  const Allocation& allocation = board.current();
  end_handover(step, board);
  if (!allocation.active() || !allocation.holds_slot()) return;
  const auto is_clean = [](const protocol::SourceStatus& status) {
    return status.state != protocol::SourceState::Syncing && !status.has_followed_links;
  };
  if (step.state.agents.at(allocation.agent_id).connected &&
      board.source_statuses.size() == board.sources.size() &&
      std::ranges::all_of(board.source_statuses, is_clean)) {
    return send_order(step, board, allocation);
  }
  // TensorBoard keeps what it has loaded, and the first guest may come at once.
  stop_allocation(step, board, ExitReason::Restarted,
                  "it has been shared, so it follows no link out of its sources");
  step.log(board, LogLevel::Info, "Starting again: a shared board follows no link out of its sources");
  queue_allocation(step, board, {});
}

void handle(Step& step, const event::Delete& deletion) {
  Board& board = step.requested_board(deletion.board_id);
  if (board.current().state == AllocationState::Queued) step.dequeue(board, position_of(board));
  for (const Allocation& allocation : board.allocations) {
    if (allocation.holds_slot()) step.release(reservation_of(board, allocation));
  }
  forget_fingerprint(step, board);
  for (const LaunchKey& one : board.launch_keys) step.state.boards_by_launch_key.erase(one.key);
  step.state.ledger.set_live(TaskKind::Board, board, false);
  step.outcome.changed_tasks.insert(board.id);
  step.state.boards.erase(deletion.board_id);
}

void handle(Step& step, const event::Prune& prune) {
  for (const std::string& id : prune.board_ids) {
    const Board* board = step.find_board(id);
    if (board != nullptr && step.policy.was_dead_before(*board, prune.before))
      handle(step, event::Delete{id});
  }
}

void handle(Step& step, const event::SetPriority& change) {
  Board& board = step.requested_board(change.board_id);
  const bool in_line =
      board.current().state == AllocationState::Queued && board.current().not_before <= step.now;
  if (in_line) step.dequeue(board, position_of(board));
  board.config.priority = change.priority;
  step.log(board, LogLevel::Info, fmt::format("Priority set to {}", change.priority));
  if (in_line) step.enqueue(position_of(board));
}

void handle(Step& step, event::SetSources& change) {
  Board& board = step.requested_board(change.board_id);
  if (board.fingerprint != change.fingerprint) {
    throw Error(Code::AlreadyExists, "the board's sources were changed at the same time; try again");
  }
  step.permissions_of(board).require_board(change.sources, board.config);
  Board changed = board;
  changed.sources = std::move(change.sources);
  const Allocation& allocation = board.current();
  const bool placed = allocation.active() && allocation.holds_slot();
  const bool stays = placed && suits(step.state.agents.at(allocation.agent_id), changed);
  const auto can_take = [&](const auto& entry) {
    return entry.second.connected && suits(entry.second, changed);
  };
  if (placed && !stays && std::ranges::none_of(step.state.agents, can_take)) {
    throw Error(Code::FailedPrecondition,
                "no agent of this board sees all those paths; start another board for the new ones");
  }
  replace_sources(step, board, std::move(changed.sources));
  step.log(board, LogLevel::Info, "Sources changed by " + change.by);
  end_handover(step, board);
  if (stays) {
    send_order(step, board, allocation);
  } else if (placed) {
    move_to_its_logs(step, board);
  } else if (allocation.state == AllocationState::Queued && allocation.not_before <= step.now) {
    step.enqueue(position_of(board));
  }
}

void handle(Step& step, const event::Wake& wake) {
  Board& board = step.requested_board(wake.board_id);
  if (!step.policy.is_asleep(board)) return;
  try {
    require_may_run(step, board, false);
  } catch (const Error& error) {
    // The refusal is kept on the board, because any number of requests wait for this one answer.
    board.wake_refusal = error;
    board.wake_refused_at = step.now;
    step.outcome.touched_tasks.insert(board.id);
    return;
  }
  start_board(step, board, "Woken by a request");
}

void handle(Step& step, const event::Located& located) {
  Board& board = step.requested_board(located.board_id);
  const Allocation& allocation = board.current();
  if (!allocation.active()) return;
  const std::vector<Source> before = board.sources;
  relocate(board, located.locations);
  const bool queued = allocation.state == AllocationState::Queued;
  // Some runs are better than none, so a placed board stays as it is unless one agent has all its paths.
  if (!queued && std::ranges::none_of(step.state.agents,
                                      [&](const auto& entry) { return suits(entry.second, board); })) {
    board.sources = before;
    return;
  }
  step.outcome.changed_tasks.insert(board.id);
  if (queued) {
    if (allocation.not_before <= step.now) step.enqueue(position_of(board));
  } else if (!suits(step.state.agents.at(allocation.agent_id), board)) {
    move_to_its_logs(step, board);
  }
}

}  // namespace tbhub::master::scheduler
