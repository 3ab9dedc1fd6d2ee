// The queue, and the choice of an agent.

#include <utility>

#include "common/base/crypto.hpp"
#include "common/base/json.hpp"
#include "common/protocol/json.hpp"
#include "master/core/model/folder_rights.hpp"
#include "master/core/scheduler/board_fit.hpp"
#include "master/core/scheduler/step.hpp"

namespace tbhub::master::scheduler {
namespace {

constexpr std::size_t kMaxQueuedBoardsPerUser = 500;

BoardQueueEntry entry_of(const Board& board) {
  return {!board.current().is_wake, {board.config.priority, board.current().queued_at, board.id}};
}

protocol::SourceSpec spec_of(const Source& source, const Board& board, const Policy& policy,
                             const Allowance& allowance) {
  protocol::SourceSpec spec{source.name, source.uri,     source.experiment_id,
                            source.glob, source.include, source.exclude};
  spec.privacy = {{{board.owner_id}}, personal_folders(policy), board.has_other_viewers()};
  if (source.added_by != 0) spec.privacy.audience.user_ids.push_back(source.added_by);
  if (source.experiment_id == 0) {
    spec.store = allowance.store_for(source.uri);
  } else {
    spec.feed_version = digest(dump_json(Json::array(
        {source.trial_ids, policy.stores, policy.default_storage_store, allowance.for_source(source).places(),
         policy.allowed_paths, allowance.for_source(source).account()})));
  }
  return spec;
}

protocol::AllocationSpec spec_of(const Board& board, const Allocation& allocation, const Policy& policy,
                                 const Allowance& allowance) {
  protocol::AllocationSpec spec = policy.container_for(board);
  spec.id = allocation.id();
  spec.task_id = board.id;
  spec.owner_id = board.owner_id;
  spec.memory_bytes = allocation.memory_limit;
  spec.reserved_bytes = allocation.memory_reservation;
  std::vector<Source> own = board.sources;
  std::erase_if(own,
                [](const Source& source) { return source.experiment_id != 0; });  // the feed has their rules
  spec.allowed_paths = allowance.reach(own, board.config);
  spec.writable_paths = allowance.writable_paths();
  spec.account = allowance.account();
  for (const Source& source : board.sources)
    spec.sources.push_back(spec_of(source, board, policy, allowance));
  return spec;
}

}  // namespace

void Step::enqueue(Board& board) {
  state_.queues[board.config.pool][board.owner_id].insert(entry_of(board));
  pools_to_place_.insert(board.config.pool);
  boards_to_explain_.insert(board.id);
}

void Step::dequeue(Board& board) {
  auto& owners = state_.queues[board.config.pool];
  owners[board.owner_id].erase(entry_of(board));
  if (owners[board.owner_id].empty()) owners.erase(board.owner_id);
  pools_to_place_.insert(board.config.pool);  // it may have held others back
  boards_to_explain_.erase(board.id);
  board.wait_reason.clear();
}

void Step::require_place_in_line(int owner_id) const {
  std::size_t queued = 0;
  for (const auto& [pool, owners] : state_.queues)
    queued += owners.contains(owner_id) ? owners.at(owner_id).size() : 0;
  if (queued < kMaxQueuedBoardsPerUser) return;
  throw Error(Code::ResourceExhausted,
              "you have {} boards queued, the most that one user may have; wait until some have started, or "
              "end them with `tbhub kill --queued`",
              kMaxQueuedBoardsPerUser);
}

void Step::reconsider(const std::string& pool) {
  pools_to_place_.insert(pool);
  for (const auto& [owner_id, queue] : state_.queues[pool]) {
    for (const BoardQueueEntry& entry : queue) boards_to_explain_.insert(entry.place.task_id);
  }
  for (const QueueEntry& entry : state_.job_queues[pool]) jobs_to_explain_.insert(entry.task_id);
}

void Step::place_waiting() {
  // Boards go first: they are small, and somebody is waiting to look at them.
  for (const std::string& pool : std::exchange(pools_to_place_, {})) {
    place_in(pool);
    place_jobs_in(pool);
  }
  explain_jobs();
  for (const std::string& id : boards_to_explain_) {
    Board& board = state_.boards.at(id);
    std::string reason = wait_reason(state_, board);
    if (reason == board.wait_reason) continue;
    log(board, protocol::LogLevel::Info, "Queued: " + reason);
    board.wait_reason = std::move(reason);
  }
}

void Step::place_in(const std::string& pool) {
  if (state_.queues[pool].empty()) return;
  std::vector<Agent*> open;
  for (auto& [id, agent] : state_.agents) {
    if (agent.connected && agent.enabled && agent.info.pool == pool && has_free_slot(agent, policy_))
      open.push_back(&agent);
  }
  // The next board is that of the owner who holds the fewest slots. Equals take turns.
  using Rank = std::tuple<int, int, std::int64_t, BoardQueueEntry>;
  std::map<Rank, int> fronts;
  const auto add_front = [&](int owner_id, const BoardQueueEntry& entry) {
    const Turn& turn = state_.turns[owner_id];
    fronts.emplace(Rank(turn.slots_held, entry.place.priority, turn.last_placement, entry), owner_id);
  };
  for (const auto& [owner_id, queue] : state_.queues[pool]) add_front(owner_id, *queue.begin());
  Holdings holdings(state_);
  // Small boards must not starve a large one by taking the memory that it waits for. Nor may it shut others
  // out, so their wakes and their first boards can still go to the agents that are kept for it.
  std::vector<Agent*> unkept = open;
  std::set<int> waiting_owners;
  while (!fronts.empty() && !open.empty()) {
    const auto front = fronts.extract(fronts.begin());
    const auto& entry = std::get<BoardQueueEntry>(front.key());
    const std::set<BoardQueueEntry>& queue = state_.queues[pool].at(front.mapped());
    const auto behind = queue.upper_bound(entry);
    const bool has_more = behind != queue.end();
    Board& board = state_.boards.at(entry.place.task_id);
    const bool may_pass = !waiting_owners.contains(board.owner_id) &&
                          (board.current().is_wake || state_.turns[board.owner_id].slots_held == 0);
    if (Agent* best = choose_agent(board, may_pass ? open : unkept, holdings)) {
      assign(board, *best);
      holdings.forget(*best);
      if (!has_free_slot(*best, policy_)) {
        std::erase(open, best);
        std::erase(unkept, best);
      }
    } else {
      const auto is_awaited = [&](const Agent* agent) {
        return suits(*agent, board) && holdings.leaves_room_for_others(*agent, board);
      };
      if (std::ranges::any_of(open, is_awaited)) waiting_owners.insert(board.owner_id);
      std::erase_if(unkept, is_awaited);
    }
    if (has_more && !(unkept.empty() && waiting_owners.contains(board.owner_id)))
      add_front(front.mapped(), *behind);
  }
}

Agent* Step::choose_agent(const Board& board, const std::vector<Agent*>& open, Holdings& holdings) const {
  const auto rank = [&](const Agent* agent) {
    const std::int64_t free = agent->info.memory_bytes - agent->reserved_memory;
    return std::tuple(agent->id == board.failed_agent_id, agent->id != board.last_agent_id,
                      policy_.pack ? free : -free);
  };
  Agent* best = nullptr;
  for (Agent* agent : open) {
    if ((best == nullptr || rank(agent) < rank(best)) && has_memory_for(*agent, board) &&
        suits(*agent, board) && holdings.leaves_room_for_others(*agent, board))
      best = agent;
  }
  return best;
}

void Step::assign(Board& board, Agent& agent) {
  dequeue(board);
  Allocation& allocation = board.current();
  allocation.state = AllocationState::Pulling;
  allocation.agent_id = agent.id;
  outcome_.milestones.push_back({Milestone::Kind::Placed, now_ - allocation.not_before});
  agent.allocation_ids.insert(allocation.id());
  agent.reserved_memory += allocation.memory_reservation;
  Turn& turn = state_.turns[board.owner_id];
  turn = {turn.slots_held + 1, ++state_.placements};
  outcome_.touched_agents.insert(agent.id);
  log(board, protocol::LogLevel::Info, "Placed on agent " + agent.id);
  instruct(board, allocation);
}

void Step::instruct(const Board& board, const Allocation& allocation) {
  if (allocation.active() || allocation.hands_over) {
    outcome_.messages.emplace_back(
        allocation.agent_id,
        protocol::Run{spec_of(board, allocation, policy_, allowance_of(board)), allocation.logs_received});
  } else {
    outcome_.messages.emplace_back(
        allocation.agent_id,
        protocol::Stop{allocation.id(), allocation.logs_received,
                       allocation.exit_reason == ExitReason::Moved && board.exit_reason == ExitReason::None});
  }
}

}  // namespace tbhub::master::scheduler
