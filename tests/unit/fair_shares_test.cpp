#include <future>

#include "agent/board/start_gate.hpp"
#include "agent/sync/cache/disk_budget.hpp"
#include "agent/sync/cache/timer_pool.hpp"
#include "common/base/json.hpp"
#include "common/base/process.hpp"
#include "common/base/worker_pool.hpp"
#include "master/core/control/quarantine.hpp"
#include "master/http/body_budget.hpp"
#include "tests/unit/cluster.hpp"

namespace tbhub::master {
namespace {

/// With the users 1 to 3, and one agent.
struct SharedCluster : Cluster {
  explicit SharedCluster(int slots, std::int64_t memory = 1024 * kGiB)
      : Cluster({.pools = {{"default", {.max_boards_per_agent = slots}}}}) {
    const auto organisation = std::make_shared<Organisation>(*state.organisation);
    for (const int id : {1, 2, 3})
      organisation->users[id] = std::make_shared<User>(User{.id = id, .admin = true});
    state.organisation = organisation;
    connect("a", {.memory_bytes = memory});
  }

  void launch_as(int owner_id, const std::string& id, std::int64_t memory = 0) {
    time += 1us;
    apply(event::Launch{{{.id = id, .owner_id = owner_id},
                         {{.uri = "/logs"}},
                         {.memory_bytes = memory, .pool = "default"},
                         id}});
  }

  void launch_many(int owner_id, int count) {
    for (int i = 0; i < count; ++i) launch_as(owner_id, fmt::format("{}-{}", owner_id, i));
  }

  /// Ends the one board that is placed, and returns its ID.
  std::string end_placed() {
    std::string id = task_of(*state.agents.at("a").board_allocation_ids.begin());
    apply(event::Delete{id});
    return id;
  }
};

}  // namespace

TEST_CASE("users take turns in the queue of boards") {
  SharedCluster cluster(1);
  cluster.launch_many(1, 300);
  cluster.launch_many(2, 2);
  Strings order(6);
  std::ranges::generate(order, [&cluster] { return cluster.end_placed(); });
  CHECK(order == Strings{"1-0", "2-0", "1-1", "2-1", "1-2", "1-3"});
}

TEST_CASE("a board that its agent keeps from running sleeps, and the next visit starts it") {
  SharedCluster cluster(1);
  cluster.launch_as(1, "board");
  const Board& board = cluster.board("board");
  for (int start = 0; start < 10 && board.exit_reason == ExitReason::None; ++start) {
    cluster.exit("board", protocol::ExitCause::AgentFault);
    cluster.pass(1min);
  }
  CHECK(board.exit_reason == ExitReason::Idle);
  CHECK_THAT(board.exit_message, says("the next visit tries again"));
  cluster.apply(event::Wake{"board"});
  cluster.ready("board");
  CHECK(cluster.current("board").state == AllocationState::Running);
}

TEST_CASE("a wake goes before its owner's own launches") {
  SharedCluster cluster(1);
  cluster.launch_as(1, "sleeper");
  cluster.apply(event::SleepAll{"for the test"});
  cluster.exit("sleeper");
  cluster.launch_many(1, 5);
  cluster.apply(event::Wake{"sleeper"});
  CHECK(cluster.end_placed() == "1-0");
  CHECK(cluster.end_placed() == "sleeper");
}

TEST_CASE("one user leaves the last tenth of an agent's slots or memory to others") {
  SharedCluster cluster = GENERATE(true, false) ? SharedCluster(20) : SharedCluster(100, 5 * kGiB);
  cluster.launch_many(1, 30);
  CHECK(cluster.state.agents.at("a").board_allocation_ids.size() == 18);
  CHECK_THAT(cluster.board("1-29").wait_reason, says("kept for other users"));
  cluster.launch_many(2, 3);
  CHECK(Strings{cluster.state_of("2-1"), cluster.state_of("2-2")} == Strings{"PULLING", "QUEUED"});
}

TEST_CASE("a user's queued boards are bounded, and another's are still taken") {
  SharedCluster cluster(1);
  cluster.launch_as(1, "killed");
  cluster.kill("killed");
  cluster.exit("killed");
  cluster.launch_many(1, 501);
  CHECK_THROWS_WITH(cluster.apply(event::Restart{"killed"}), says("tbhub kill --queued"));
  CHECK_THROWS_WITH(cluster.launch_as(1, "more"), says("tbhub kill --queued"));
  cluster.launch_as(2, "other");
  CHECK(cluster.state_of("other") == "QUEUED");
}

TEST_CASE("a board that waits for memory holds back neither another user's wakes nor their first board") {
  SharedCluster cluster(100, kGiB);
  cluster.launch_as(2, "sleeper");
  cluster.apply(event::SleepAll{"for the test"});
  cluster.exit("sleeper");
  cluster.launch_as(2, "small");
  cluster.launch_as(1, "large", 16 * kGiB);
  cluster.launch_as(2, "later");
  cluster.apply(event::Wake{"sleeper"});
  CHECK(Strings{cluster.state_of("large"), cluster.state_of("later"), cluster.state_of("sleeper")} ==
        Strings{"QUEUED", "QUEUED", "PULLING"});
  cluster.launch_as(3, "first");
  CHECK(cluster.state_of("first") == "PULLING");
}

TEST_CASE("an agent is shut out until its tasks have left it, however long its pool waits") {
  Quarantine quarantine;
  quarantine.note_failure({"a"}, {.pools = {{"default", {.agent_reconnect_wait = 5min}}}}, Time());
  CHECK_THROWS(quarantine.require_admitted("a", Time() + 5min + 1s));
  CHECK_NOTHROW(quarantine.require_admitted("a", Time() + 6min));
}

TEST_CASE("a start that hangs does not hold up its owner's other boards for good") {
  agent::StartGate gate(50ms);
  std::vector<std::shared_ptr<void>> slots;
  for (std::size_t i = 0; i <= usable_cores(); ++i) CHECK(slots.emplace_back(gate.enter(1, [] {}, {})));
}

TEST_CASE("a step that waits behind one owner's hung steps runs once it has another owner") {
  std::promise<void> gate;
  std::promise<void> has_run;
  agent::TimerPool timers(4, 1);
  const auto add = [&timers](const std::string& owner, const std::function<void()>& step) {
    const auto timer = agent::TimerPool::make_timer([step] {
      step();
      return std::nullopt;
    });
    timers.set_owner(timer, owner);
    timers.schedule(timer, now());
    return timer;
  };
  std::promise<void> is_queued;
  add("hung", [&gate] { gate.get_future().wait(); });
  const auto shared = add("hung", [&has_run] { has_run.set_value(); });
  add("other", [&is_queued] { is_queued.set_value(); });
  const std::jthread thread([&timers](const std::stop_token& stop) { timers.run(stop); });
  is_queued.get_future().wait();
  timers.set_owner(shared, "healthy");
  CHECK(has_run.get_future().wait_for(30s) == std::future_status::ready);
  gate.set_value();
}

TEST_CASE("owners take turns at a lock key, whatever other work they have") {
  std::promise<void> gate;
  Strings order;
  WorkerPool pool(1, 100);
  const auto submit = [&](const std::string& owner, const std::string& key) {
    REQUIRE(pool.submit({owner, key}, [&order, name = owner + key] { order.push_back(name); }));
  };
  REQUIRE(pool.submit([&gate] { gate.get_future().wait(); }));
  for (int i = 0; i < 5; ++i) submit("bob", " large");
  for (const char* key : {" 1", " 2", " 3", " large"}) submit("eve", key);
  gate.set_value();
  pool.stop();
  std::erase_if(order, [](const std::string& name) { return !name.ends_with("large"); });
  CHECK(order.at(1) == "eve large");
}

TEST_CASE("the owners of a pool's work take turns, and none fills its queue") {
  std::promise<void> gate;
  Strings order;
  WorkerPool pool(1, 10);
  std::promise<void> has_begun;
  REQUIRE(pool.submit([&] {
    has_begun.set_value();
    gate.get_future().wait();
  }));
  has_begun.get_future().wait();
  int taken = 0;
  while (pool.submit({"ada"}, [&order] { order.emplace_back("ada"); })) ++taken;
  for (int i = 0; i < 2; ++i) CHECK(pool.submit({"bob"}, [&order] { order.emplace_back("bob"); }));
  gate.set_value();
  pool.stop();
  CHECK(taken == 5);
  CHECK(order == Strings{"ada", "bob", "ada", "bob", "ada", "ada", "ada"});
}

TEST_CASE("work that blocks takes only its owner's share of a pool's threads, or one for a lock key") {
  const bool by_key = GENERATE(false, true);
  std::promise<void> gate;
  std::atomic<int> begun = 0;
  WorkerPool pool(3, 100, 2);
  const auto block = [&begun, opened = gate.get_future().share()] {
    ++begun;
    opened.wait();
  };
  for (int i = 0; i < 10; ++i)
    REQUIRE(pool.submit(
        by_key ? WorkerPool::QueueKey{std::to_string(i), "trial"} : WorkerPool::QueueKey{"ada"}, block));
  std::promise<int> seen;
  REQUIRE(pool.submit({"bob"}, [&] { seen.set_value(begun); }));
  std::future<int> answer = seen.get_future();
  const bool was_served = answer.wait_for(30s) == std::future_status::ready;
  gate.set_value();
  pool.stop();
  CHECK(was_served);
  CHECK(answer.get() <= (by_key ? 1 : 2));
  CHECK(begun == 10);
}

TEST_CASE("a body waits until its account and the master have room for it") {
  const auto budget = std::make_shared<BodyBudget>(10, 15);
  std::map<std::string, http::Slot> granted;
  const auto request = [&](const std::string& name, std::size_t bytes) {
    budget->request(name.substr(0, 3), bytes,
                    [&granted, name](http::Slot slot) { granted[name] = std::move(slot); });
  };
  request("ada1", 8);
  request("ada2", 8);
  request("bob1", 6);
  request("eve1", 6);
  CHECK((granted.size() == 2 && granted.contains("bob1")));
  granted["bob1"].reset();
  CHECK((granted.contains("eve1") && !granted.contains("ada2")));
  granted["ada1"].reset();
  CHECK(granted.contains("ada2"));
}

TEST_CASE("a body's room comes back if its client has gone by the time that it is granted") {
  const auto budget = std::make_shared<BodyBudget>(10, 10);
  budget->request("ada", 10, [kept = http::Slot()](http::Slot slot) mutable { kept = std::move(slot); });
  bool is_granted = false;
  budget->request("ada", 10, [&is_granted](const http::Slot& /*slot*/) { is_granted = true; });
  CHECK(is_granted);
}

TEST_CASE("JSON with too many values is refused before it is parsed") {
  CHECK_NOTHROW(parse_json(R"({"a": [1, "2,3,4"]})", 3));
  CHECK_THROWS_WITH(parse_json("[1, 2, 3, 4, not even JSON", 3), says("more than 3 values"));
}

TEST_CASE("one user leaves the last tenth of an agent's cache to others") {
  const TemporaryFolder folder;
  agent::DiskBudget budget(folder.path, 1000);
  for (const auto& [key, owner_id] : {std::pair("first", 1), std::pair("second", 1), std::pair("other", 2)}) {
    budget.open(key);
    budget.set_owner(key, owner_id);
  }
  CHECK(budget.reserve("first", 900));
  CHECK_FALSE(budget.reserve("second", 1));
  CHECK(budget.reserve("other", 100));
}

}  // namespace tbhub::master
