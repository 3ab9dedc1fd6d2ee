#include "master/core/scheduler/quotas.hpp"
#include "tests/unit/cluster.hpp"

namespace tbhub::master {
namespace {

using protocol::ExitCause;
using protocol::Phase;
using Step = protocol::RunJob::Step;

Policy with_jobs() {
  Policy policy;
  policy.jobs.enabled = true;
  return policy;
}

struct JobCluster : Cluster {
  JobCluster() : Cluster(with_jobs()) {}

  void add(const std::string& id, double cpus, Strings gpus = {}, Strings held = {}) {
    connect(id, {.gateway_host = id + ".example.org", .jobs = {cpus, std::move(gpus)}}, std::move(held));
  }

  void submit(const std::string& id, int ranks, JobSpec spec = {}, int gpus = 0) {
    spec.groups = {{.count = ranks, .command = {"train"}, .cpus = 1, .memory_bytes = kGiB, .gpus = gpus}};
    spec.pool = "default";
    spec.output = spec.logs = {"/out", id};
    time += 1us;
    apply(event::Submit{{{.id = id}, std::make_shared<JobSpec>(std::move(spec))}});
  }

  void hear(const std::string& id, std::size_t rank, Phase phase, protocol::Exit exit = {}) {
    const Allocation& one = job(id).allocations.at(rank);
    apply(event::FromAgent<protocol::Report>{one.agent_id, {one.id(), phase, std::move(exit), 2222}});
  }

  void run(const std::string& id) {
    for (const Phase phase : {Phase::Starting, Phase::Running}) {
      for (std::size_t rank = 0; rank < job(id).allocations.size(); ++rank) hear(id, rank, phase);
    }
  }

  void finish(const std::string& id, std::size_t rank = 0) {
    hear(id, rank, Phase::Exited, {ExitCause::Finished, "", 0});
  }

  [[nodiscard]] const Job& job(const std::string& id) const { return state.jobs.at(id); }

  [[nodiscard]] std::vector<Step> steps() const {
    std::vector<Step> found;
    std::ranges::transform(sent<protocol::RunJob>(), std::back_inserter(found), &protocol::RunJob::step);
    return found;
  }
};

}  // namespace

TEST_CASE_METHOD(JobCluster, "ranks are placed together or not at all, and start once all are prepared") {
  add("a", 1);
  add("b", 1);
  submit("first", 1);
  submit("pair", 2);
  CHECK((job("pair").state() == JobState::Queued && steps().empty()));
  run("first");
  finish("first");
  CHECK(steps() == std::vector{Step::Prepare, Step::Prepare});
  hear("pair", 1, Phase::Starting);
  CHECK(steps().empty());
  hear("pair", 0, Phase::Starting);
  REQUIRE(steps() == std::vector{Step::Start, Step::Start});
  const std::vector<protocol::Peer> peers = sent<protocol::RunJob>().front().rank.peers;
  CHECK((peers.at(0).host.empty() && peers.at(1).host == "b.example.org" && peers.at(1).port == 2222));
}

TEST_CASE_METHOD(JobCluster, "small jobs do not starve a large one") {
  add("a", 2);
  submit("early", 1);
  submit("large", 2);
  submit("late", 1);
  CHECK(job("late").wait_reason.starts_with("waiting behind"));
  finish("early");
  CHECK((job("large").state() == JobState::Starting && job("late").state() == JobState::Queued));
}

TEST_CASE_METHOD(JobCluster, "a job without GPUs keeps off the agent that has them") {
  add("a", 8, {"0", "1"});
  add("b", 8);
  submit("plain", 1);
  submit("heavy", 2, {}, 1);
  CHECK(job("plain").allocations.front().agent_id == "b");
  restart_master();
  CHECK(state.agents.at("a").reserved_gpus == std::set<std::string>{"0", "1"});
  CHECK_THROWS_WITH(submit("impossible", 1, {}, 3), says("could never run"));
}

TEST_CASE_METHOD(JobCluster, "boards and jobs share a memory quota, whose use is shown as it is enforced") {
  state.policy.user_quota.memory = 7 * kGiB;
  add("a", 8, {"0", "1"});
  launch("board");
  submit("pair", 2, {}, 1);
  submit("ended", 1);
  apply(event::Cancel{"ended", "admin"});
  CHECK_THROWS_WITH(submit("more", 1), says("memory_per_user"));
  hear("ended", 0, Phase::Exited);
  CHECK_THROWS_WITH(launch("second"), says("jobs that take " + format_size(2 * kGiB)));
  const scheduler::QuotaUse use =
      scheduler::quota_use_of(std::array{&board("board")}, std::array{&job("pair"), &job("ended")},
                              *state.organisation)
          .at({scheduler::QuotaHolder::Kind::User, 0});
  CHECK((use.boards == 1 && use.jobs == 1 && use.gpus == 2 && use.memory() == 6 * kGiB));
  CHECK_NOTHROW(submit("more", 1));
}

TEST_CASE_METHOD(JobCluster, "a job is never idle, but has its time limit, also after a restart") {
  add("a", 2);
  submit("endless", 1);
  submit("limited", 1, {.timeout = 2h});
  run("endless");
  run("limited");
  pass(1h);
  restart_master();
  add("a", 2, {}, {"endless.1", "limited.1"});
  pass(59min);
  CHECK(job("limited").state() == JobState::Running);
  pass(1min);
  CHECK(steps() == std::vector{Step::Stop});
  CHECK((job("limited").exit_reason == ExitReason::Expired && job("endless").state() == JobState::Running));
}

TEST_CASE_METHOD(JobCluster, "a rank that may have begun is never prepared again") {
  add("a", 2);
  submit("begun", 1);
  hear("begun", 0, Phase::Starting);
  submit("fresh", 1);
  restart_master();
  add("a", 2);
  CHECK(job("begun").exit_message == "agent a came back without it");
  REQUIRE(steps() == std::vector{Step::Prepare});
  CHECK(sent<protocol::RunJob>().front().container.task_id == "fresh");
}

TEST_CASE_METHOD(JobCluster, "a lost agent fails the whole job") {
  add("a", 1);
  add("b", 1);
  submit("pair", 2);
  run("pair");
  apply(event::AgentDisconnected{"b"});
  pass(26s);
  CHECK(job("pair").state() == JobState::Stopping);
  CHECK((outcome.messages.at(0).first == "a" && steps().at(0) == Step::Stop));
  hear("pair", 0, Phase::Exited);
  CHECK((job("pair").state() == JobState::Failed && job("pair").exit_message == "agent b was lost"));
  CHECK(state.agents.at("a").reserved_millicpus == 0);
}

TEST_CASE_METHOD(JobCluster,
                 "a capture ends by its deadline though its agent says nothing, and their count is limited") {
  add("a", 1);
  submit("job", 1);
  run("job");
  const event::StartCapture start{"job", {.order = {.steps = 1, .timeout_us = Duration(1min).count()}}};
  apply(start);
  CHECK(sent<protocol::RunJob>().at(0).capture.id == 1);
  restart_master();
  add("a", 1, {}, {"job.1"});
  pass(2min);
  CHECK(job("job").captures.at(0).state() == "FAILED");
  CHECK(sent<protocol::RunJob>().at(0).capture.id == 0);
  for (int id = 2; id < static_cast<int>(kMaxCaptures) + 2; ++id) {
    apply(start);
    apply(event::FromAgent<protocol::CaptureReport>{"a", {"job.1", id, {0, protocol::CaptureState::Done}}});
  }
  CHECK_THROWS_WITH(apply(start), says("limit of 32"));
}

TEST_CASE_METHOD(JobCluster, "an agent that dials with another protocol is lost only once it stops") {
  add("a", 1);
  submit("job", 1);
  run("job");
  launch("board");
  ready("board");
  restart_master();
  const Duration wait = state.policy.pool("default").agent_reconnect_wait;
  const auto dial_for = [this](Duration length, const char* instance) {
    for (const Time end = time + length; time < end; pass(1s))
      apply(event::AgentAwaitsUpgrade{"a", instance});
  };
  dial_for(10 * wait, "first");
  CHECK((job("job").state() == JobState::Running && state_of("board") == "RUNNING"));
  dial_for(2 * wait, "restarted");
  CHECK((job("job").state() == JobState::Running && state_of("board") == "QUEUED"));
  pass(wait - 2s);
  CHECK(job("job").state() == JobState::Running);
  pass(1s);
  CHECK(job("job").exit_reason == ExitReason::AgentLost);
}

TEST_CASE_METHOD(JobCluster, "only boards that serve wait for their agent's upgrade") {
  connect("a", {.instance = "first"});
  for (const char* board : {"serving", "starting", "killed"}) launch(board);
  ready("serving");
  ready("killed");
  restart_master();
  apply(event::Kill{"killed"});
  const std::string instance = GENERATE("first", "restarted while no master led");
  for (const Time end = time + 2 * state.policy.pool("default").agent_reconnect_wait; time < end; pass(1s))
    apply(event::AgentAwaitsUpgrade{"a", instance});
  CHECK(state_of("serving") == (instance == "first" ? "RUNNING" : "QUEUED"));
  CHECK(state_of("starting") == "QUEUED");
  CHECK(state_of("killed") == "TERMINATED");
  CHECK_THROWS_WITH(apply(event::ForgetAgent{"a"}), says("waiting for its upgrade"));
}

TEST_CASE_METHOD(JobCluster, "only a job from Vertex AI ends with its first rank") {
  add("a", 4);
  submit("ours", 2);
  submit("vertex", 2, {.vertex_parent = "projects/p/locations/l"});
  for (const char* id : {"ours", "vertex"}) {
    run(id);
    finish(id);
  }
  pass(30s);
  hear("vertex", 1, Phase::Exited);
  CHECK((job("vertex").state() == JobState::Succeeded && job("ours").state() == JobState::Running));
}

}  // namespace tbhub::master
