#include "tests/unit/cluster.hpp"

namespace tbhub::master {

TEST_CASE("boards spread over agents, or pack if the operator says so") {
  const bool pack = GENERATE(false, true);
  Cluster cluster({.pack = pack});
  cluster.connect("a");
  cluster.connect("b");
  cluster.launch("1");
  cluster.launch("2");
  CHECK((cluster.current("1").agent_id == cluster.current("2").agent_id) == pack);
}

TEST_CASE("a board goes only to its pool, its pinned agent, and an agent that sees its paths") {
  Cluster cluster({.pools = {{"default", {}}, {"big", {}}}});
  cluster.connect("a", {.shared_roots = {"/nfs"}, .local_roots = {"/scratch"}});
  cluster.connect("b", {.local_roots = {"/scratch", "/nfs"}});
  cluster.connect("c", {.pool = "big"});
  cluster.launch("pool", {.pool = "big"});
  CHECK(cluster.current("pool").agent_id == "c");
  cluster.launch("pinned", {.agent_id = "b"}, {.uri = "/scratch/x"});
  CHECK(cluster.current("pinned").agent_id == "b");
  cluster.launch("local", {}, {.uri = "/scratch/y", .location = {.agents = {"b"}}});
  CHECK(cluster.current("local").agent_id == "b");
  for (const std::string id : {"s1", "s2", "s3", "s4"}) {
    cluster.launch(id, {}, {.uri = "/nfs/x", .location = {.shared = true}});
    CHECK(cluster.current(id).agent_id == "a");
  }
  cluster.launch("unseen", {}, {.uri = "/home/x"});
  CHECK(cluster.board("unseen").wait_reason == "waiting for an agent in pool default that sees /home/x");
}

TEST_CASE("a full cluster queues by priority, then by age, and says why") {
  Cluster cluster({.pools = {{"default", {.max_boards_per_agent = 1}}}});
  cluster.launch("first", {.priority = 42});
  CHECK_THAT(cluster.board("first").wait_reason, says("an agent to connect"));
  cluster.connect("a");
  cluster.launch("late", {.priority = 50});
  cluster.launch("urgent", {.priority = 1});
  cluster.launch("urgent2", {.priority = 1});
  CHECK_THAT(cluster.board("late").wait_reason, says("max_aux_containers_per_agent (1)"));

  std::string running = "first";
  for (const std::string next : {"urgent", "urgent2", "late"}) {
    cluster.kill(running);
    CHECK(cluster.state_of(next) == "QUEUED");  // until the container is gone
    cluster.exit(running);
    CHECK(cluster.state_of(next) == "PULLING");
    CHECK(cluster.board(next).wait_reason.empty());
    running = next;
  }
}

TEST_CASE("small boards do not starve a large one of memory") {
  Cluster cluster;
  cluster.connect("a", {.memory_bytes = kGiB});
  cluster.launch("small");
  cluster.launch("large", {.memory_bytes = 16 * kGiB});
  CHECK(cluster.board("large").wait_reason == "waiting for 1 GiB of free memory on a suitable agent");
  cluster.launch("small2");
  CHECK_THAT(cluster.board("small2").wait_reason, says("behind other boards"));
  SECTION("until it has run") {
    cluster.apply(event::Delete{"small"});
    CHECK(cluster.state_of("large") == "PULLING");
    CHECK(cluster.state_of("small2") == "QUEUED");
  }
  SECTION("or gives up") {
    cluster.kill("large");
    CHECK(cluster.state_of("small2") == "PULLING");
  }
}

TEST_CASE("a board that no agent could ever fit holds nobody up") {
  Cluster cluster;
  cluster.connect("a", {.memory_bytes = 512 * kMiB});
  cluster.launch("huge", {.memory_bytes = 16 * kGiB});
  cluster.launch("small");
  CHECK(cluster.state_of("small") == "PULLING");
}

TEST_CASE("a board follows logs that appear on another agent") {
  Cluster cluster;
  cluster.connect("a");
  cluster.launch("1");
  cluster.connect("b");
  cluster.apply(event::Located{"1", {{"/logs", {.agents = {"b"}}}}});
  CHECK(cluster.sent<protocol::Stop>().at(0).allocation_id == "1.1");
  CHECK(cluster.current("1").agent_id == "b");
}

TEST_CASE("a board stays where it is if its paths turn out to lie on different agents") {
  Cluster cluster;
  cluster.connect("a");
  cluster.apply(
      event::Launch{{{.id = "1"}, {{"x", "/x", {.agents = {"a"}}}, {"y", "/y"}}, {.pool = "default"}}});
  cluster.connect("b");
  cluster.apply(event::Located{"1", {{"/y", {.agents = {"b"}}}}});
  cluster.apply(event::Restart{"1", "admin"});
  CHECK(cluster.current("1").agent_id == "a");
}

TEST_CASE("a new priority changes a board's place in line") {
  Cluster cluster({.pools = {{"default", {.max_boards_per_agent = 1}}}});
  cluster.launch("1", {.priority = 42});
  cluster.launch("2", {.priority = 42});
  cluster.apply(event::SetPriority{"2", 1});
  cluster.connect("a");
  CHECK(cluster.state_of("1") == "QUEUED");
  CHECK(cluster.state_of("2") == "PULLING");
}

TEST_CASE("a user's own environment never reaches a process agent") {
  Cluster cluster;
  cluster.connect("a", {.runtime = "docker"});
  cluster.launch("1", {.needs_container = true});
  CHECK_THAT(cluster.board("1").wait_reason, says("waiting for a Docker agent"));
  cluster.connect("b", {.runtime = "any", .capabilities = {.isolates_boards = true}});
  CHECK(cluster.current("1").agent_id == "b");
}

TEST_CASE("a new source moves a board only if it must, and is refused if no agent sees them all") {
  Cluster cluster({.stores = {{.prefix = "s3://b", .secret_key = "k"}, {.prefix = "s3://other"}}});
  cluster.connect("a", {.local_roots = {"/logs"}});
  cluster.launch("1");
  cluster.ready("1");
  const auto add = [&cluster](const std::string& uri) {
    std::vector<Source> sources = cluster.board("1").sources;
    sources.push_back({.name = uri, .uri = uri});
    cluster.apply(event::SetSources{"1", "admin", cluster.board("1").fingerprint, sources});
  };
  add("s3://b/x");
  const std::vector<protocol::SourceSpec> told = cluster.sent<protocol::Run>().at(0).spec.sources;
  CHECK((told.at(0).store.prefix.empty() && told.at(1).store.secret_key == "k"));
  CHECK_THROWS_WITH(add("/far"), says("no agent of this board sees all"));
  CHECK_THROWS_WITH(cluster.apply(event::SetSources{"1", "admin", "stale", {}}), says("at the same time"));
  cluster.connect("b");
  add("/far");
  CHECK(cluster.current("1").agent_id == "b");
}

}  // namespace tbhub::master
