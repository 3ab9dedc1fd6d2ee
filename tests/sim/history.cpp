#include "tests/sim/history.hpp"

#include "tests/sim/users.hpp"

namespace tbhub::sim {

using namespace master;

namespace {

/// The agents have slots for all of these, with room for moves.
constexpr int kMaxBoards = 8;
constexpr int kMaxJobs = 6;
/// This is ample time for every job to run in its turn.
constexpr Duration kLongestCalm = 10min;

class History {
 public:
  History(std::uint64_t seed, bool traces, Totals& totals) : world_(seed, traces, totals), site_(world_) {
    site_.after_commit = [this] { each_client(&Client::check); };
    site_.on_gateway_closed = [this](const std::string& board_id) { race_with_cull(board_id); };
  }

  void run() {
    const Settings at_first = site_.settings;
    world_.every(3s, [this] { use(); });
    world_.every(4s, [this] { std::ranges::for_each(boards_, &BoardClient::view); });
    world_.every(12s, [this] { operate(); });
    world_.every(world_.between(3s, 30s), [this] { break_something(); });
    world_.run_for(2min);
    world_.trace("the faults stop");
    world_.has_faults = false;
    change_settings(at_first);
    world_.run_for(1min);
    for (const SimulatedAgent& one : site_.agents) site_.ask(event::SetAgentEnabled{one.id});
    const auto is_live = [](const auto& row) { return !row.second.ended_at; };
    for (const Time end = world_.now() + kLongestCalm;
         world_.now() < end && std::ranges::any_of(site_.database.jobs, is_live);)
      world_.run_for(10s);
    // A board may reach its max_runtime at any time, and others then take its place.
    for (std::ptrdiff_t expired = -1; std::exchange(expired, count_expired()) != count_expired();)
      world_.run_for(100s);
    check_converged();
  }

 private:
  template <class Visit>
  void each_client(const Visit& visit) {
    std::ranges::for_each(boards_, visit);
    std::ranges::for_each(jobs_, visit);
  }

  [[nodiscard]] std::ptrdiff_t count_expired() const {
    return std::ranges::count_if(
        site_.database.boards, [](const auto& row) { return row.second.exit_reason == ExitReason::Expired; });
  }

  void use() {
    if (!world_.has_faults) return;
    if (std::ssize(boards_) < kMaxBoards && world_.one_in(3))
      boards_.emplace_back(site_, static_cast<int>(boards_.size()));
    if (std::ssize(jobs_) < kMaxJobs && world_.one_in(7))
      jobs_.emplace_back(site_, static_cast<int>(jobs_.size()));
    each_client(&Client::act);
  }

  /// What an operator does.
  void operate() {
    if (!world_.has_faults) return;
    const std::size_t kind = world_.below(40);
    const std::string& agent_id = world_.any(site_.agents).id;
    if (kind < 18) site_.ask(event::SetAgentEnabled{agent_id, world_.one_in(2), !world_.one_in(4)});
    if (kind >= 18 && kind < 22) site_.ask(event::ForgetAgent{agent_id});
    if (kind == 22) site_.ask(event::SleepAll{"the cluster stops"});
    if (kind >= 23 && kind < 27) change_settings(draw_settings());
  }

  /// Quotas stay as they are, since lowering one stops no task.
  Settings draw_settings() {
    Settings next = site_.settings;
    next.policy.pack = world_.one_in(2);
    next.policy.allowed_paths = world_.one_in(2) ? Strings{kSharedRoot} : Strings{kSharedRoot, kLocalRoot};
    auto organisation = std::make_shared<Organisation>(*next.organisation);
    UserPtr& user = world_.any(organisation->users).second;
    User changed = *user;
    changed.active = !world_.one_in(3);
    // A queued job fails when its turn comes, if its owner may no longer run it.
    for (int number = 0; !changed.active && number < kMaxJobs; ++number)
      site_.facts.harmed_tasks.insert(fmt::format("job{}", number));
    user = std::make_shared<User>(std::move(changed));
    next.organisation = std::move(organisation);
    return next;
  }

  void change_settings(const Settings& next) {
    site_.settings = next;
    site_.announce(event::PolicyChanged{std::make_shared<Policy>(next.policy)});
    site_.announce(event::OrganisationChanged{next.organisation});
  }

  void break_something() {
    if (!world_.has_faults) return;
    const Duration duration = world_.between(100ms, world_.one_in(2) ? 3s : 40s);
    SimulatedMaster& a_master = world_.any(site_.masters);
    SimulatedAgent& an_agent = world_.any(site_.agents);
    auto is_drawn = [&, kind = world_.below(10), next = std::size_t{0}](std::string_view fault) mutable {
      if (kind == next) world_.trace("fault: {} for {}", fault, format_duration(duration));
      return kind == next++;
    };
    if (is_drawn("a master crashes")) a_master.crash(duration);
    if (is_drawn("a master is paused")) a_master.pause(duration);
    if (is_drawn("a master is cut from the database")) a_master.cut_from_database(duration);
    if (is_drawn("the database is down")) {
      for (SimulatedMaster& one : site_.masters) one.cut_from_database(duration);
    }
    if (is_drawn("a link breaks")) an_agent.cut_link(8s);
    if (is_drawn("an agent crashes")) an_agent.crash(duration);
    if (is_drawn("a machine loses power")) {
      an_agent.cut_link(8s);
      an_agent.crash(duration);
      an_agent.machine.cut_power();
    }
    if (is_drawn("a machine loses its disk")) {
      an_agent.crash(duration);
      an_agent.machine.replace_disk();
    }
    if (is_drawn("an agent is refused for its version")) an_agent.await_upgrade(duration);
    if (is_drawn("a container crashes")) an_agent.machine.crash_a_container();
  }

  /// Chance alone would seldom put a viewer and a broken link between a gateway's closing and the cull.
  void race_with_cull(const std::string& board_id) {
    if (!world_.mishap(2)) return;
    const auto row = site_.database.boards.find(board_id);
    if (row == site_.database.boards.end() || row->second.routed() == nullptr) return;
    SimulatedAgent& host =
        *std::ranges::find(site_.agents, row->second.routed()->agent_id, &SimulatedAgent::id);
    if (world_.one_in(2)) world_.after(world_.between(0ms, 30ms), [&host] { host.cut_link(10ms); });
    for (const Duration most : {30ms, 60ms, 1000ms, 3000ms})
      world_.after(world_.between(0ms, most), [this, board_id] { site_.view(board_id); });
  }

  void check_converged() {
    require(std::ranges::count_if(site_.masters, &SimulatedMaster::leads) == 1, "it converges",
            "on one leader");
    each_client(&Client::check_converged);
    for (const SimulatedAgent& one : site_.agents) {
      const auto require_wanted = [&](const std::string& id) {
        const auto row = site_.database.boards.find(task_of(id));
        const Allocation* routed = row == site_.database.boards.end() ? nullptr : row->second.routed();
        require(routed != nullptr && routed->id() == id && routed->agent_id == one.id,
                "no container or folder is leaked", id);
      };
      for (const auto& [id, container] : one.machine.containers) require_wanted(id);
      for (const auto& [id, folder] : one.machine.folders) require_wanted(id);
    }
  }

  World world_;
  Site site_;
  std::deque<BoardClient> boards_;
  std::deque<JobClient> jobs_;
};

}  // namespace

void run_history(std::uint64_t seed, bool traces, Totals& totals) { History(seed, traces, totals).run(); }

}  // namespace tbhub::sim
