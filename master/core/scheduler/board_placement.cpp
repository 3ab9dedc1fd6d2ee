#include "master/core/scheduler/board_placement.hpp"

#include "master/core/scheduler/board_fit.hpp"
#include "master/core/scheduler/board_order.hpp"

namespace tbhub::master::scheduler {
namespace {

using protocol::LogLevel;

constexpr std::size_t kMaxQueuedBoardsPerUser = 500;

/// Returns the best of the open agents for the board, or null.
Agent* choose_agent(const Step& step, const Board& board, const std::vector<Agent*>& open,
                    OwnerShares& shares) {
  const auto score = [&](const Agent* agent) {
    const std::int64_t free = agent->info.memory_bytes - agent->reserved_memory;
    return std::tuple(agent->id == board.failed_agent_id, agent->id != board.last_agent_id,
                      step.policy.pack ? free : -free);
  };
  Agent* best = nullptr;
  for (Agent* agent : open) {
    if ((best == nullptr || score(agent) < score(best)) && has_memory_for(*agent, board) &&
        suits(*agent, board) && shares.leaves_room_for_others(*agent, board))
      best = agent;
  }
  return best;
}

void assign(Step& step, Board& board, const Agent& agent) {
  step.dequeue(board, position_of(board));
  Allocation& allocation = board.current();
  allocation.state = AllocationState::Pulling;
  allocation.agent_id = agent.id;
  step.outcome.milestones.push_back({Milestone::Kind::Placed, step.now - allocation.not_before});
  step.reserve(reservation_of(board, allocation));
  step.state.ledger.end_turn(board.owner_id);
  step.log(board, LogLevel::Info, "Placed on agent " + agent.id);
  send_order(step, board, allocation);
}

}  // namespace

void require_room_in_queue(const Step& step, int owner_id) {
  if (step.state.ledger.count_queued(TaskKind::Board, owner_id) < kMaxQueuedBoardsPerUser) return;
  throw Error(Code::ResourceExhausted,
              "you have {} boards queued, the most that one user may have; wait until some have started, or "
              "end them with `tbhub kill --queued`",
              kMaxQueuedBoardsPerUser);
}

void place_boards(Step& step, const std::string& pool) {
  const Ledger& ledger = step.state.ledger;
  const Queue& queue = ledger.queue(TaskKind::Board, pool);
  if (queue.empty()) return;
  std::vector<Agent*> open;
  for (auto& [id, agent] : step.state.agents) {
    if (agent.connected && agent.enabled && agent.info.pool == pool && has_free_slot(agent, step.policy))
      open.push_back(&agent);
  }
  // The next board is that of the owner who holds the fewest slots. Owners who hold as many take turns.
  using Precedence = std::tuple<int, int, std::int64_t, QueueEntry>;
  std::map<Precedence, int> fronts;
  const auto add_front = [&](int owner_id, const QueueEntry& entry) {
    const Turn turn = ledger.turn(owner_id);
    fronts.emplace(Precedence(turn.slots_held, entry.priority, turn.last_placement, entry), owner_id);
  };
  for (const auto& [owner_id, line] : queue) add_front(owner_id, *line.begin());
  OwnerShares shares(step.state);
  // Small boards must not starve a large one, so the agents that it waits for are reserved for it. Other
  // owners' wakes and first boards may still go there, so that it does not shut those owners out.
  std::vector<Agent*> unreserved = open;
  std::set<int> waiting_owners;
  while (!fronts.empty() && !open.empty()) {
    const auto front = fronts.extract(fronts.begin());
    const auto& entry = std::get<QueueEntry>(front.key());
    const Line& line = queue.at(front.mapped());
    const auto behind = line.upper_bound(entry);
    const bool has_more = behind != line.end();
    Board& board = step.state.boards.at(entry.task_id);
    const bool may_overtake = !waiting_owners.contains(board.owner_id) &&
                              (board.current().is_wake || ledger.turn(board.owner_id).slots_held == 0);
    if (Agent* best = choose_agent(step, board, may_overtake ? open : unreserved, shares)) {
      assign(step, board, *best);
      shares.forget(*best);
      if (!has_free_slot(*best, step.policy)) {
        std::erase(open, best);
        std::erase(unreserved, best);
      }
    } else {
      const auto is_awaited = [&](const Agent* agent) {
        return suits(*agent, board) && shares.leaves_room_for_others(*agent, board);
      };
      if (std::ranges::any_of(open, is_awaited)) waiting_owners.insert(board.owner_id);
      std::erase_if(unreserved, is_awaited);
    }
    if (has_more && !(unreserved.empty() && waiting_owners.contains(board.owner_id)))
      add_front(front.mapped(), *behind);
  }
}

}  // namespace tbhub::master::scheduler
