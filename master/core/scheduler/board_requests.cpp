// What users ask for.

#include "common/base/error.hpp"
#include "master/core/model/stored_json.hpp"
#include "master/core/scheduler/board_fit.hpp"
#include "master/core/scheduler/step.hpp"

namespace tbhub::master::scheduler {

namespace {

constexpr std::size_t kMaxLaunchKeys = 20;

void relocate(Board& board, const Locations& locations) {
  for (Source& source : board.sources) {
    const auto entry = locations.find(source.uri);
    if (entry != locations.end() && entry->second.found()) source.location = entry->second;
  }
}

}  // namespace

Board* Step::find_board(const std::string& id) {
  const auto found = state_.boards.find(id);
  return found == state_.boards.end() ? nullptr : &found->second;
}

Board& Step::board_for_user(const std::string& id) {
  Board* board = find_board(id);
  if (board == nullptr) throw Error(Code::NotFound, "there is no board {}", quote(id));
  receipt = {.board_id = id, .log_offset = board->log_count};
  return *board;
}

bool Step::is_repeat(const LaunchKey& asked) {
  const auto found = state_.boards_by_launch_key.find(asked.key);
  if (found == state_.boards_by_launch_key.end()) return false;
  const Board& board = state_.boards.at(found->second);
  const LaunchKey& known = *std::ranges::find(board.launch_keys, asked.key, &LaunchKey::key);
  if (known.body != asked.body) {
    throw Error(Code::AlreadyExists,
                "this Idempotency-Key has launched {} from another request; use a new key", board.name);
  }
  receipt = {.board_id = board.id, .reused = known.reused};
  return true;
}

void Step::note_reuse(Board& board, const LaunchKey& asked) {
  std::vector<LaunchKey>& keys = board.launch_keys;
  if (keys.size() == kMaxLaunchKeys) {
    state_.boards_by_launch_key.erase(keys[1].key);
    keys.erase(keys.begin() + 1);
  }
  keys.push_back({asked.key, asked.body, true});
  state_.boards_by_launch_key[asked.key] = board.id;
  outcome_.changed_tasks.insert(board.id);
}

void Step::on(event::Launch& launch) {
  Board& wanted = launch.board;
  if (!wanted.launch_keys.empty() && is_repeat(wanted.launch_keys.front())) return;
  allowance_of(wanted).require_board(wanted.sources, wanted.config);

  Board* same = nullptr;
  const auto rank = [](const Board& board) {
    return std::pair(board.exit_reason == ExitReason::None, board.created_at);
  };
  for (auto [entry, end] = state_.boards_by_fingerprint.equal_range(wanted.fingerprint);
       launch.reuse && entry != end; ++entry) {
    Board& candidate = state_.boards.at(entry->second);
    if (same == nullptr || rank(candidate) > rank(*same)) same = &candidate;
  }
  if (same != nullptr) {
    receipt = {.board_id = same->id, .reused = true, .log_offset = same->log_count};
    if (same->exit_reason == ExitReason::None) {
      // Its link is about to be opened, so it must not go to sleep a moment from now.
      same->watched_since = now_;
    } else {
      require_quotas(*same, policy_.memory_limit(*same), true);
      require_place_in_line(same->owner_id);
      same->sources = std::move(wanted.sources);
      start_afresh(*same, "Started again by " + wanted.owner_name);
    }
    for (const LaunchKey& asked : wanted.launch_keys) note_reuse(*same, asked);
    return;
  }

  require_quotas(wanted, policy_.memory_limit(wanted), true);
  require_place_in_line(wanted.owner_id);
  wanted.created_at = wanted.last_activity = now_;
  Board& board = state_.boards.emplace(wanted.id, std::move(wanted)).first->second;
  state_.boards_by_fingerprint.emplace(board.fingerprint, board.id);
  for (const LaunchKey& one : board.launch_keys) state_.boards_by_launch_key[one.key] = board.id;
  start_afresh(board, "Launched by " + board.owner_name);
  receipt = {.board_id = board.id};
}

void Step::on(const event::Kill& kill) {
  Board& board = board_for_user(kill.board_id);
  if (board.exit_reason == ExitReason::None || board.exit_reason == ExitReason::Idle) {
    end_board(board, ExitReason::Killed, "killed by " + kill.by);
  }
}

void Step::on(const event::Restart& restart) {
  Board& board = board_for_user(restart.board_id);
  require_may_run(board, restart.by == board.owner_name);
  if (board.current().state != AllocationState::Queued) require_place_in_line(board.owner_id);
  relocate(board, restart.locations);
  end_handover(board);
  stop(board, ExitReason::Restarted, "restarted by " + restart.by);
  board.runtime = {};
  // One that was already stopping must not be charged to the new start either.
  for (Allocation& old : board.allocations) {
    if (old.holds_slot() && old.exit_reason == ExitReason::Idle) old.exit_reason = ExitReason::Restarted;
  }
  start_afresh(board, "Restarted by " + restart.by);
}

void Step::on(const event::Delete& deletion) {
  Board& board = board_for_user(deletion.board_id);
  if (board.current().state == AllocationState::Queued) dequeue(board);
  for (const Allocation& allocation : board.allocations) {
    if (allocation.holds_slot()) free_slot(allocation);
  }
  forget_fingerprint(board);
  for (const LaunchKey& one : board.launch_keys) state_.boards_by_launch_key.erase(one.key);
  set_live(board, false);
  outcome_.changed_tasks.insert(board.id);
  state_.boards.erase(deletion.board_id);
}

void Step::on(const event::Prune& prune) {
  for (const std::string& id : prune.board_ids) {
    const Board* board = find_board(id);
    if (board != nullptr && policy_.was_dead_before(*board, prune.before)) on(event::Delete{id});
  }
}

void Step::on(const event::SetPriority& change) {
  Board& board = board_for_user(change.board_id);
  const bool in_line = board.current().state == AllocationState::Queued && board.current().not_before <= now_;
  if (in_line) dequeue(board);
  board.config.priority = change.priority;
  log(board, protocol::LogLevel::Info, fmt::format("Priority set to {}", change.priority));
  if (in_line) enqueue(board);
}

void Step::forget_fingerprint(const Board& board) {
  const auto [first, end] = state_.boards_by_fingerprint.equal_range(board.fingerprint);
  state_.boards_by_fingerprint.erase(
      std::find_if(first, end, [&](const auto& entry) { return entry.second == board.id; }));
}

void Step::on(event::SetSources& change) {
  Board& board = board_for_user(change.board_id);
  if (board.fingerprint != change.fingerprint) {
    throw Error(Code::AlreadyExists, "the board's sources were changed at the same time; try again");
  }
  allowance_of(board).require_board(change.sources, board.config);
  Board changed = board;
  changed.sources = std::move(change.sources);
  const Allocation& allocation = board.current();
  const bool placed = allocation.active() && allocation.holds_slot();
  const bool stays = placed && suits(state_.agents.at(allocation.agent_id), changed);
  const auto can_take = [&](const auto& entry) {
    return entry.second.connected && suits(entry.second, changed);
  };
  if (placed && !stays && std::ranges::none_of(state_.agents, can_take)) {
    throw Error(Code::FailedPrecondition,
                "no agent of this board sees all those paths; start another board for the new ones");
  }
  forget_fingerprint(board);
  board.fingerprint = fingerprint_of(changed);
  board.sources = std::move(changed.sources);
  state_.boards_by_fingerprint.emplace(board.fingerprint, board.id);
  log(board, protocol::LogLevel::Info, "Sources changed by " + change.by);
  end_handover(board);
  if (stays) {
    instruct(board, allocation);
  } else if (placed) {
    move_to_its_logs(board);
  } else if (allocation.state == AllocationState::Queued && allocation.not_before <= now_) {
    enqueue(board);
  }
}

void Step::move_to_its_logs(Board& board) {
  stop(board, ExitReason::Moved, "its logs are on another agent");
  log(board, protocol::LogLevel::Info, "Moving: its logs are on another agent");
  allocate(board, {});
}

void Step::on(const event::Wake& wake) {
  Board& board = board_for_user(wake.board_id);
  if (!policy_.is_asleep(board)) return;
  try {
    require_may_run(board, false);
  } catch (const Error& error) {
    // On the board, because any number of requests wait for this one answer.
    board.wake_refusal = error;
    board.wake_refused_at = now_;
    outcome_.touched_tasks.insert(board.id);
    return;
  }
  start_afresh(board, "Woken by a request");
}

void Step::on(const event::SleepAll& sleep) {
  for (auto& [id, board] : state_.boards) {
    if (board.exit_reason == ExitReason::None) end_board(board, ExitReason::Idle, sleep.why);
  }
  for (auto& [id, job] : state_.jobs) end_job(job, ExitReason::Killed, sleep.why);
}

void Step::on(const event::Located& located) {
  Board& board = board_for_user(located.board_id);
  const Allocation& allocation = board.current();
  if (!allocation.active()) return;
  const std::vector<Source> before = board.sources;
  relocate(board, located.locations);
  const bool queued = allocation.state == AllocationState::Queued;
  // Some runs are better than none, so it stays as it is unless one agent has all its paths.
  if (!queued &&
      std::ranges::none_of(state_.agents, [&](const auto& entry) { return suits(entry.second, board); })) {
    board.sources = before;
    return;
  }
  outcome_.changed_tasks.insert(board.id);
  if (queued) {
    if (allocation.not_before <= now_) enqueue(board);
  } else if (!suits(state_.agents.at(allocation.agent_id), board)) {
    move_to_its_logs(board);
  }
}

}  // namespace tbhub::master::scheduler
