#include "tests/sim/history.hpp"

#include <deque>

#include "tests/sim/agent.hpp"
#include "tests/sim/master.hpp"

namespace tbhub::sim {
namespace {

using namespace master;

constexpr Duration kIdleTimeout = 20s;
constexpr int kSlots = 4;
/// They all fit, with room for a move.
constexpr std::size_t kMaxBoards = 8;

/// What a user asked for, and was told. Each has one request under way at most.
struct Client {
  std::string key;
  /// Empty until the launch is acknowledged.
  std::string board_id;
  bool watches = false;
  bool is_waiting = false;
  bool has_killed = false;
  bool may_have_deleted = false;
};

class History {
 public:
  History(std::uint64_t seed, bool traces) : world_(seed, traces) {
    const Policy policy{.tensorboard_timeout = kIdleTimeout,
                        .allowed_paths = {"/"},
                        .pools = {{"default", {kSlots, world_.between(3s, 25s)}}}};
    for (int number = 1 + static_cast<int>(world_.below(3)); number > 0; --number)
      masters_.emplace_back(world_, store_, number, policy);
    for (const char* name : {"a", "b", "c"}) {
      agents_.emplace_back(world_, name, [this](const std::string& id, const std::shared_ptr<Link>& link) {
        return any(masters_).accept(id, link);
      });
    }
    store_.on_change = [this](const Board& before, const Board& after) { check_change(before, after); };
  }

  void run() {
    world_.every(3s, [this] { act(); });
    world_.every(4s, [this] { view(); });
    world_.every(world_.between(3s, 30s), [this] { break_something(); });
    world_.run_for(2min);
    world_.trace("the faults stop");
    world_.has_faults = false;
    world_.run_for(1min);
    for (const AgentModel& agent : agents_) ask(event::SetAgentEnabled{agent.id});
    world_.run_for(2min);
    check_calm();
  }

 private:
  template <class All>
  typename All::value_type& any(All& all) {
    return all[world_.below(all.size())];
  }

  /// Of a master that believes that it leads.
  void ask(event::Event event, const MasterModel::Done& done = {}) {
    const std::size_t first = world_.below(masters_.size());
    for (std::size_t step = 0; step < masters_.size(); ++step) {
      MasterModel& candidate = masters_[(first + step) % masters_.size()];
      if (candidate.leads()) return candidate.post(std::move(event), done);
    }
    if (done) done(nullptr);
  }

  void request(Client& user, event::Event event, std::function<void(const Receipt&)> acknowledged) {
    user.is_waiting = true;
    ask(std::move(event), [this, &user, then = std::move(acknowledged)](const Receipt* receipt) {
      user.is_waiting = false;
      if (receipt != nullptr && then) then(*receipt);
      check_users();
    });
  }

  void act() {
    if (!world_.has_faults) return;
    if (users_.size() < kMaxBoards && world_.one_in(2))
      users_.push_back({.key = std::to_string(users_.size()), .watches = world_.one_in(2)});
    if (world_.one_in(8)) ask(event::SetAgentEnabled{any(agents_).id, world_.one_in(2), !world_.one_in(4)});
    for (Client& user : users_) {
      if (user.is_waiting) continue;
      if (user.board_id.empty()) {
        const Board board{{.id = fmt::format("board{}", ++launches_), .launch_keys = {{user.key}}},
                          {{.uri = "/logs"}},
                          {.pool = "default"}};
        request(user, event::Launch{board},
                [&user](const Receipt& receipt) { user.board_id = receipt.board_id; });
      } else if (world_.one_in(30)) {
        request(user, event::Kill{user.board_id, "its user"},
                [&user](const Receipt& /*receipt*/) { user.has_killed = true; });
      } else if (world_.one_in(20)) {
        user.has_killed = false;
        request(user, event::Restart{user.board_id, "its user"}, {});
      } else if (world_.one_in(150)) {
        user.may_have_deleted = true;
        request(user, event::Delete{user.board_id}, {});
      }
    }
  }

  void view() {
    for (const Client& user : users_) {
      if (user.board_id.empty() || !(user.watches || world_.mishap(15))) continue;
      MasterModel& entry = any(masters_);
      if (!entry.is_up()) continue;
      const auto route = entry.routes.find(user.board_id);
      if (route != entry.routes.end() && agent(route->second.agent_id).serve(route->second.allocation_id)) {
        served_at_[route->second.allocation_id] = world_.now();
        entry.note_activity(user.board_id);
      } else {
        ask(event::Wake{user.board_id});
      }
    }
  }

  void break_something() {
    if (!world_.has_faults) return;
    const Duration duration = world_.between(100ms, world_.one_in(2) ? 3s : 40s);
    const std::size_t kind = world_.below(8);
    world_.trace("fault {} for {}", kind, format_duration(duration));
    if (kind == 0) any(masters_).crash(duration);
    if (kind == 1) any(masters_).pause(duration);
    if (kind == 2) any(masters_).cut_from_store(duration);
    if (kind == 3)
      std::ranges::for_each(masters_, [duration](MasterModel& one) { one.cut_from_store(duration); });
    if (kind == 4) any(agents_).cut_link();
    if (kind == 5 || kind == 6) any(agents_).crash(duration, kind == 6);
    if (kind == 7) any(agents_).crash_a_board();
  }

  AgentModel& agent(const std::string& id) { return *std::ranges::find(agents_, id, &AgentModel::id); }

  void check_change(const Board& before, const Board& after) {
    const auto is_routed = [](const Allocation& one) {
      return one.state == AllocationState::Running || one.hands_over;
    };
    require(std::ranges::count_if(after.allocations, is_routed) <= 1,
            "a board has one routed allocation at most", after.id);
    if (after.exit_reason != ExitReason::None)
      require(after.routed() == nullptr && !after.current().active(), "a board that has ended does not run",
              after.id);
    if (after.exit_message.starts_with("idle for") && before.exit_reason == ExitReason::None) {
      for (const Allocation& allocation : after.allocations) {
        if (!allocation.holds_slot() || allocation.exit_reason != ExitReason::Idle) continue;
        // A gateway that was closed has seen a whole timeout without a request.
        require(world_.now() - served_at_[allocation.id()] >= kIdleTimeout ||
                    contains(agent(allocation.agent_id).reopened, allocation.id()),
                "a watched board is never culled", allocation.id());
      }
    }
    for (const auto& [id, other] : store_.boards)
      require(id == after.id || other.launch_keys.front().key != after.launch_keys.front().key,
              "a repeated launch makes one board", id);
    check_users();
  }

  void check_users() const {
    for (const Client& user : users_) {
      if (user.board_id.empty() || user.may_have_deleted) continue;
      require(store_.boards.contains(user.board_id), "an acknowledged launch is never lost", user.board_id);
      const ExitReason reason = store_.boards.at(user.board_id).exit_reason;
      require(!user.has_killed || (reason != ExitReason::None && reason != ExitReason::Idle),
              "a killed board stays dead", user.board_id);
    }
  }

  void check_calm() {
    require(std::ranges::count_if(masters_, &MasterModel::leads) == 1, "it converges", "on one leader");
    std::set<std::string> wanted;
    for (const auto& [id, row] : store_.boards) {
      const Board board = store_.board(id);
      const auto user = std::ranges::find(users_, id, &Client::board_id);
      const bool is_watched = user != users_.end() && user->watches;
      const bool should_run =
          is_watched && (row.exit_reason == ExitReason::None || row.exit_reason == ExitReason::Idle);
      require(board.allocations.size() == 1, "it converges on one allocation", id);
      require(should_run || board.at_rest(), "it converges, with no idle board running", id);
      if (!should_run) continue;
      require(world_.now() - served_at_[board.current().id()] < 5s,
              "it converges, with watched boards serving", id);
      wanted.insert(board.current().agent_id + " " + board.current().id());
    }
    for (const AgentModel& one : agents_) {
      for (const auto& [id, container] : one.containers)
        require(wanted.contains(one.id + " " + id), "no container or record is leaked", id);
    }
  }

  World world_;
  Store store_;
  std::deque<MasterModel> masters_;
  std::deque<AgentModel> agents_;
  std::deque<Client> users_;
  std::map<std::string, Time> served_at_;
  int launches_ = 0;
};

}  // namespace

void run_history(std::uint64_t seed, bool traces) { History(seed, traces).run(); }

}  // namespace tbhub::sim
