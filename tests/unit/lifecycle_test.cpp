#include "tests/unit/cluster.hpp"

namespace tbhub::master {
namespace {

using protocol::ExitCause;

struct RunningBoard : Cluster {
  explicit RunningBoard(Policy policy = {}, BoardConfig config = {}) : Cluster(std::move(policy)) {
    connect("a");
    launch("1", std::move(config));
    pass(1h);  // a slow start is not idle time
    ready("1");
  }
};

}  // namespace

TEST_CASE("an idle board is stopped at its timeout and not a moment before") {
  RunningBoard cluster;
  CHECK(scheduler::next_due(cluster.state) == cluster.time + 300s);
  cluster.pass(300s - 1us);
  CHECK(cluster.state_of("1") == "RUNNING");
  cluster.pass(1us);
  CHECK(cluster.board("1").exit_reason == ExitReason::Idle);
  CHECK(cluster.sent<protocol::Stop>().size() == 1);
  cluster.exit("1");
  CHECK(cluster.state_of("1") == "TERMINATED");
  CHECK(cluster.state.agents.at("a").reserved_memory == 0);
}

TEST_CASE("activity puts the idle kill off") {
  RunningBoard cluster({}, {.idle_timeout = 10s});
  const Time seen = cluster.time + 7s;
  CHECK(scheduler::idle_candidates(cluster.state, cluster.time + 10s) == Strings{"1"});
  cluster.pass(10s, {{{"1", seen}}});
  CHECK(cluster.state_of("1") == "RUNNING");
  CHECK(scheduler::next_due(cluster.state) == seen + 10s);
}

TEST_CASE("a timeout of zero means never") {
  RunningBoard cluster({}, {.idle_timeout = 0s});
  cluster.pass(1000h);
  CHECK(cluster.state_of("1") == "RUNNING");
}

TEST_CASE("requests wake a sleeping board once, and never a killed one") {
  const bool wake_on_request = GENERATE(true, false);
  RunningBoard cluster({.wake_on_request = wake_on_request});
  cluster.pass(300s);
  SECTION("asleep") {
    cluster.apply(event::Wake{"1"});
    cluster.apply(event::Wake{"1"});
    CHECK(cluster.current("1").number == (wake_on_request ? 2 : 1));
  }
  SECTION("killed in its sleep") {
    cluster.exit("1");
    cluster.kill("1");
    cluster.apply(event::Wake{"1"});
    CHECK(cluster.board("1").exit_reason == ExitReason::Killed);
    CHECK(cluster.current("1").number == 1);
  }
}

TEST_CASE("rights are checked again at a wake and a restart") {
  RunningBoard cluster;
  cluster.pass(300s);
  cluster.state.policy.allowed_paths = {"/other"};
  cluster.apply(event::Wake{"1"});
  CHECK(cluster.board("1").exit_reason == ExitReason::Idle);
  CHECK_THAT(cluster.board("1").wake_refusal.value_or(Error(Code::Internal, "none")).what(),
             says("not allowed"));
  CHECK_THROWS_WITH(cluster.apply(event::Restart{"1", "admin"}), says("not allowed"));
  CHECK(cluster.outcome.changed_tasks.empty());
}

TEST_CASE("the end of an old allocation does not end its successor") {
  RunningBoard cluster;
  cluster.apply(event::Restart{"1", "admin"});
  cluster.apply(event::FromAgent<protocol::Report>{"a", {"1.1", protocol::Phase::Exited}});
  CHECK(cluster.outcome.retired.at(0).exit_reason == ExitReason::Restarted);
  CHECK(cluster.board("1").exit_reason == ExitReason::None);
  CHECK(cluster.state.agents.at("a").board_allocation_ids == std::set<std::string>{"1.2"});
}

TEST_CASE("a crashing board backs off three times, then stays failed") {
  RunningBoard cluster;
  for (const Duration delay : {1s, 2s, 4s}) {
    cluster.exit("1", ExitCause::Crashed);
    cluster.pass(delay - 1us);
    CHECK(cluster.state_of("1") == "QUEUED");
    cluster.pass(1us);
    REQUIRE(cluster.state_of("1") == "PULLING");
  }
  cluster.exit("1", ExitCause::Crashed);
  CHECK(cluster.board("1").exit_reason == ExitReason::Failed);
  CHECK(cluster.board("1").exit_message == "why");
  CHECK(cluster.board("1").ended_at == cluster.time);
}

TEST_CASE("a start that cannot work is not tried again") {
  Cluster cluster;
  cluster.connect("a");
  cluster.launch("1");
  cluster.exit("1", ExitCause::StartFailed);
  CHECK(cluster.board("1").exit_reason == ExitReason::Failed);
  CHECK(cluster.current("1").number == 1);
}

TEST_CASE("out of memory earns one retry at double, within the cap") {
  const auto [cap, retry] = GENERATE(table<std::int64_t, std::int64_t>({{64, 8}, {6, 6}, {4, 0}}));
  RunningBoard cluster({.defaults = {.max_memory = cap * kGiB}});
  cluster.exit("1", ExitCause::OutOfMemory);
  if (retry > 0) {
    CHECK(cluster.sent<protocol::Run>().at(0).spec.memory_bytes == retry * kGiB);
    cluster.exit("1", ExitCause::OutOfMemory);
  }
  CHECK(cluster.board("1").exit_reason == ExitReason::OutOfMemory);
}

TEST_CASE("the same launch returns the same board, and revives it") {
  RunningBoard cluster;
  CHECK(cluster.launch("2", {}, {.uri = "/logs"}, true).board_id == "1");
  CHECK(cluster.current("1").number == 1);
  cluster.kill("1");
  CHECK(cluster.launch("3", {}, {.uri = "/logs"}, true).reused);
  CHECK(cluster.current("1").number == 2);
  CHECK(cluster.launch("4", {}, {.uri = "/other"}, true).board_id == "4");
  cluster.apply(event::Delete{"1"});
  CHECK(cluster.launch("5", {}, {.uri = "/logs"}, true).board_id == "5");
}

TEST_CASE("a short break changes nothing, and a lost agent's boards move") {
  RunningBoard cluster;
  cluster.connect("b");
  cluster.apply(event::AgentDisconnected{"a"});
  cluster.pass(20s);
  cluster.connect("a", {}, {"1.1"});
  cluster.apply(event::AgentDisconnected{"a"});
  cluster.pass(24s);
  CHECK(cluster.current("1").id() == "1.1");
  cluster.pass(1s);
  CHECK(cluster.outcome.retired.at(0).exit_reason == ExitReason::AgentLost);
  CHECK(cluster.current("1").agent_id == "b");
  cluster.connect("a", {}, {"1.1"});
  CHECK(cluster.sent<protocol::Release>().at(0).allocation_id == "1.1");
}

TEST_CASE("a new master repeats what it wants, and gives boards a whole timeout") {
  RunningBoard cluster;
  cluster.launch("2");
  cluster.kill("2");
  cluster.launch("3");
  cluster.ready("3");
  cluster.pass(299s);
  cluster.restart_master();
  cluster.connect("a", {}, {"1.1", "2.1"});
  CHECK(cluster.sent<protocol::Run>().at(0).spec.id == "1.1");
  CHECK(cluster.sent<protocol::Stop>().at(0).allocation_id == "2.1");
  CHECK(cluster.current("3").number == 2);  // the agent no longer has it
  cluster.pass(299s);
  CHECK(cluster.state_of("1") == "RUNNING");
  cluster.pass(1s);
  CHECK(cluster.board("1").exit_reason == ExitReason::Idle);
}

TEST_CASE("repeated log lines are stored once, and only from the board's own agent") {
  RunningBoard cluster;
  const auto send = [&](const std::string& agent, std::int64_t offset) {
    cluster.apply(event::Logged{
        {{.agent_id = agent, .allocation_id = "1.1", .offset = offset, .count = 2, .batch = 1}}});
    CHECK(cluster.sent<protocol::LogsStored>().at(0).count == offset + 2);
    CHECK(cluster.outcome.changed_tasks.empty());
    return cluster.outcome.logs.empty() ? 0 : cluster.outcome.logs.front().line_count;
  };
  CHECK(send("a", 0) == 2);
  CHECK(send("a", 0) == 0);
  CHECK(send("a", 1) == 1);
  CHECK(send("b", 3) == 0);
}

TEST_CASE("a board is culled only once its gateway has closed it") {
  RunningBoard cluster;
  cluster.time += 300s;
  cluster.apply(event::Tick{});
  REQUIRE(cluster.sent<protocol::CloseIfIdle>().size() == 1);
  CHECK(cluster.state_of("1") == "RUNNING");

  SECTION("silence postpones it") {
    cluster.time += 1h;
    cluster.apply(event::Tick{});
    CHECK(cluster.sent<protocol::CloseIfIdle>().size() == 1);
    CHECK(cluster.state_of("1") == "RUNNING");
  }
  SECTION("activity through another master counts") {
    cluster.answer("1.1", 100s, false);
    cluster.pass(199s);
    CHECK(cluster.state_of("1") == "RUNNING");
    cluster.pass(1s);
    CHECK(cluster.board("1").exit_reason == ExitReason::Idle);
  }
  SECTION("a gateway is reopened when its agent connects, and its earlier answer no longer counts") {
    cluster.connect("a", {}, {"1.1"});
    CHECK(cluster.sent<protocol::Reopen>().size() == 1);
    cluster.answer("1.1", 300s, true);
    CHECK(cluster.state_of("1") == "RUNNING");
    cluster.pass(300s);
    CHECK(cluster.board("1").exit_reason == ExitReason::Idle);
  }
  SECTION("one that was asked for meanwhile is reopened") {
    cluster.launch("2", {}, {.uri = "/logs"}, true);
    cluster.answer("1.1", 300s, true);
    CHECK(cluster.sent<protocol::Reopen>().size() == 1);
    CHECK(cluster.state_of("1") == "RUNNING");
  }
}

TEST_CASE("a leader whose clock was ahead does not keep idle boards running") {
  RunningBoard cluster;
  cluster.time -= 1h;
  cluster.restart_master();
  cluster.connect("a", {}, {"1.1"});
  cluster.pass(300s);
  CHECK(cluster.board("1").exit_reason == ExitReason::Idle);
}

TEST_CASE("a board that moves off a draining agent is served there until the next is ready") {
  RunningBoard cluster;
  cluster.apply(event::SetAgentEnabled{"a", false, true});
  cluster.connect("b");
  cluster.pass(1s);
  CHECK(cluster.current("1").agent_id == "b");
  cluster.exit("1", ExitCause::StartFailed);
  cluster.restart_master();
  cluster.connect("a", {}, {"1.1"});
  CHECK(cluster.sent<protocol::Stop>().empty());
  cluster.connect("b");
  cluster.pass(1min);
  CHECK(cluster.board("1").routed()->id() == "1.1");
  cluster.ready("1");
  CHECK(cluster.board("1").routed()->id() == "1.3");
  CHECK(cluster.sent<protocol::Stop>().at(0).is_graceful);
}

TEST_CASE("a board that is no longer allowed does not come back after a crash") {
  RunningBoard cluster;
  cluster.state.policy.allowed_paths = {"/other"};
  cluster.exit("1", ExitCause::Crashed);
  CHECK(cluster.state_of("1") == "TERMINATED");
  CHECK_THAT(cluster.board("1").exit_message, says("not allowed"));
}

TEST_CASE("a draining agent keeps boards that cannot move, a disabled one does not, and neither takes more") {
  const bool drain = GENERATE(true, false);
  RunningBoard cluster;
  cluster.apply(event::SetAgentEnabled{"a", false, drain});
  CHECK(cluster.state.policy.is_asleep(cluster.board("1")) == !drain);
  cluster.launch("2");
  CHECK_THAT(cluster.board("2").wait_reason, says("to be enabled"));
  cluster.apply(event::SetAgentEnabled{"a", true});
  CHECK(cluster.state_of("2") == "PULLING");
}

TEST_CASE("a board expires when it has run for its max_runtime, sleep aside") {
  Cluster cluster;
  cluster.connect("a");
  cluster.launch("1", {.idle_timeout = 60s, .max_runtime = 100s});
  cluster.ready("1");
  cluster.pass(60s);
  cluster.exit("1");
  cluster.pass(24h);
  cluster.apply(event::Wake{"1"});
  cluster.ready("1");
  cluster.restart_master();
  cluster.connect("a", {}, {"1.2"});
  cluster.pass(40s - 1us);
  CHECK(cluster.state_of("1") == "RUNNING");
  cluster.pass(1us);
  CHECK(cluster.board("1").exit_reason == ExitReason::Expired);

  cluster.apply(event::Restart{"1", "admin"});
  cluster.apply(event::FromAgent<protocol::Report>{"a", {"1.2", protocol::Phase::Exited}});
  CHECK(cluster.board("1").runtime == 0s);

  cluster.ready("1");
  cluster.pass(60s);
  cluster.apply(event::Restart{"1", "admin"});
  cluster.apply(event::FromAgent<protocol::Report>{"a", {"1.3", protocol::Phase::Exited}});
  CHECK(cluster.board("1").runtime == 0s);
}

TEST_CASE("a board wakes on the agent that has its cache, if that has room") {
  Cluster cluster({.pools = {{"default", {.max_boards_per_agent = 1}}}});
  cluster.connect("small", {.memory_bytes = kGiB});
  cluster.launch("1");
  cluster.connect("large");
  const auto sleep = [&cluster] {
    cluster.ready("1");
    cluster.pass(1h);
    cluster.exit("1");
  };
  sleep();
  cluster.apply(event::Wake{"1"});
  CHECK(cluster.current("1").agent_id == "small");
  sleep();
  cluster.launch("2", {.agent_id = "small"});
  cluster.apply(event::Wake{"1"});
  CHECK(cluster.current("1").agent_id == "large");
}

}  // namespace tbhub::master
