// The agent's lifecycle, step by step, and the supervisor and table that run it.

#include "agent/allocation/record_file.hpp"
#include "agent/allocation/table.hpp"
#include "common/base/error.hpp"
#include "common/base/pause.hpp"
#include "tests/unit/support.hpp"

namespace tbhub::agent {
namespace {

using protocol::ExitCause;
using protocol::Phase;

std::string name_of_action(const Action& action) {
  static const Strings names{"Open",     "Inspect",      "Prepare",    "Create",         "Save",
                             "Start",    "Watch",        "Report",     "OpenToRequests", "CloseToRequests",
                             "Signal",   "StopWatching", "Remove",     "Upload",         "KeepFiles",
                             "LogError", "DeleteTree",   "DeleteFiles"};
  return names.at(action.index());
}

/// Drives a lifecycle by hand. Each call returns the names of the actions that followed.
struct Walk {
  std::string tell(const Event& event) {
    Strings names;
    for (const Action& action : lifecycle.advance(event, time)) {
      names.push_back(name_of_action(action));
      if (const auto* step = std::get_if<action::Save>(&action)) save = *step;
      if (const auto* step = std::get_if<action::Report>(&action)) report = *step;
    }
    return join(names, " ");
  }

  /// Also answers every batch with `Done`, until the lifecycle waits.
  std::string settle(const Event& event) {
    Strings batches;
    for (std::string batch = tell(event); !batch.empty(); batch = tell(event::Done{}))
      batches.push_back(batch);
    return join(batches, ", ");
  }

  std::string pass(Duration duration) {
    time += duration;
    return settle(event::Tick{});
  }

  Lifecycle lifecycle;
  Time time = from_micros(1000000000);
  action::Save save;
  action::Report report;
};

constexpr Orders kPrepare{.has_spec = true};
constexpr Orders kStart{.has_spec = true, .may_start = true};
constexpr Orders kStop{.has_spec = true, .must_stop = true};
constexpr Orders kRelease{.must_stop = true, .is_released = true};
const event::Failed kOutage{"the service is away", true};
const std::string kBoardsEnd = "StopWatching, Save Remove, Report DeleteTree";
const std::string kRanksEnd = "StopWatching, Save Remove, Upload, Report";

Walk new_board() { return {Lifecycle::begin(Kind::Board, {.spec = {.start_timeout_ms = 60000}})}; }

Walk serving_board() {
  Walk walk = new_board();
  walk.settle(kPrepare);
  walk.settle(event::Serving{});
  return walk;
}

Walk running_rank() {
  Walk walk{Lifecycle::begin(Kind::Rank, {})};
  walk.settle(kStart);
  return walk;
}

}  // namespace

TEST_CASE("a board is saved before it takes requests, and deleted only once it is released") {
  Walk walk = new_board();
  CHECK(walk.settle(kPrepare) == "Open, Prepare, Create Save Start, Report Watch");
  CHECK(walk.settle(event::Serving{.scalar_samples = 7}) == "Save OpenToRequests Report");
  CHECK((walk.save.record.ready && walk.save.record.scalar_samples == 7 &&
         walk.report.phase == Phase::Running));
  CHECK(walk.pass(1h).empty());
  CHECK(walk.settle(kStop) == "CloseToRequests");
  CHECK(walk.settle(event::Drained{}) == kBoardsEnd);
  CHECK(walk.report.exit.cause == ExitCause::Stopped);
  CHECK(walk.settle(kRelease) == "DeleteFiles");
  CHECK(walk.lifecycle.stage() == Lifecycle::Stage::Finished);
}

TEST_CASE("a drain lasts as long as the latest order allows") {
  Walk walk = serving_board();
  walk.settle(Orders{.must_stop = true, .is_graceful = true});
  CHECK(walk.pass(20s).empty());
  SECTION("a graceful stop") { CHECK(walk.pass(10s) == kBoardsEnd); }
  SECTION("then a release") { CHECK(walk.settle(kRelease) == kBoardsEnd + ", DeleteFiles"); }
}

TEST_CASE("each end of a board has its cause") {
  const auto exit_after = [](Walk walk, const Event& end, const event::Diagnosis& diagnosis = {}) {
    walk.settle(kPrepare);
    walk.tell(diagnosis);
    CHECK(walk.settle(end) == kBoardsEnd);
    return walk.report.exit;
  };
  CHECK(exit_after(new_board(), event::Ended{1}).cause == ExitCause::StartFailed);
  CHECK(exit_after(new_board(), event::Ended{137}).cause == ExitCause::Crashed);
  CHECK(exit_after(serving_board(), event::Ended{1}).cause == ExitCause::Crashed);
  CHECK(exit_after(serving_board(), event::Ended{137, true, kGiB}).cause == ExitCause::OutOfMemory);
  CHECK(exit_after(new_board(), kOutage).cause == ExitCause::AgentFault);
  CHECK(exit_after(new_board(), event::Ended{1}, {.is_disk_full = true}).cause == ExitCause::AgentFault);
  CHECK(exit_after(new_board(), event::Ended{2}, {{"before", "bad flag"}, "bad flag"}).message ==
        "bad flag\nIts last log lines:\n  before");

  Walk slow = new_board();
  slow.settle(kPrepare);
  CHECK(slow.pass(59s).empty());
  CHECK(slow.pass(1s) == kBoardsEnd);
  CHECK_THAT(slow.report.exit.message, says("not ready within 1m"));
}

TEST_CASE("a pull that a stop interrupts is no failure") {
  Walk walk = new_board();
  walk.tell(kPrepare);
  CHECK(walk.tell(event::Done{}) == "Prepare");
  CHECK(walk.tell(kStop).empty());
  CHECK(walk.settle(event::Failed{"cancelled"}) == kBoardsEnd);
  CHECK(walk.report.exit.cause == ExitCause::Stopped);
}

TEST_CASE("an end is reported only once the container is gone") {
  Walk walk = serving_board();
  walk.tell(event::Ended{1});
  CHECK(walk.tell(event::Done{}) == "Save Remove");
  CHECK(walk.tell(kOutage).empty());
  CHECK(walk.pass(kActionRetryInterval) == "Remove, Report DeleteTree");
}

TEST_CASE("a rank waits for the order to start, and is durably saved before its command begins") {
  Walk walk{Lifecycle::begin(Kind::Rank, {})};
  walk.tell(event::PortChosen{2222});
  CHECK(walk.settle(kPrepare) == "Open, Prepare, Save Report");
  CHECK((walk.report.port == 2222 && !walk.save.record.started));
  CHECK(walk.pass(1h).empty());
  CHECK(walk.settle(kStart) == "Create Save Start, Watch Report");
  CHECK((walk.save.record.started && walk.save.is_durable));
  CHECK(walk.settle(event::Ended{0}) == kRanksEnd);
  CHECK(walk.report.exit.cause == ExitCause::Finished);
}

TEST_CASE("an adopted rank starts again only if its command is known not to have begun") {
  Walk walk{Lifecycle::adopt(Kind::Rank, Record{.started = true})};
  CHECK(walk.pass(1h).empty());
  walk.tell(kStart);
  CHECK(walk.tell(event::Done{}) == "Inspect");
  SECTION("it may have begun") { CHECK(walk.settle(event::Done{}) == "Watch Report"); }
  SECTION("it has not") {
    walk.tell(event::FoundUnstarted{});
    CHECK(walk.settle(event::Done{}) == "Prepare, Save Report, Create Save Start, Watch Report");
  }
  SECTION("Docker is restarting") {
    CHECK(walk.tell(kOutage).empty());
    CHECK(walk.pass(kActionRetryInterval) == "Inspect, Watch Report");
  }
}

TEST_CASE("a rank whose record is lost never starts") {
  Walk walk{Lifecycle::adopt(Kind::Rank, std::nullopt)};
  CHECK(walk.settle(kStart) == "Open, " + kRanksEnd);
  CHECK(walk.report.exit.cause == ExitCause::Crashed);
}

TEST_CASE("a rank that is released before its first order uploads nothing, even if the order then comes") {
  Walk walk{Lifecycle::adopt(Kind::Rank, Record{.started = true})};
  CHECK(walk.tell(kRelease) == "Remove");
  walk.tell(Orders{.has_spec = true, .must_stop = true, .is_released = true});
  CHECK(walk.settle(event::Done{}) == "Report, DeleteFiles");
}

TEST_CASE("a stopped rank has time for a checkpoint, and is then killed") {
  Walk walk = running_rank();
  CHECK(walk.settle(kStop) == "Signal");
  CHECK(walk.pass(kSignalGrace - 1s).empty());
  SECTION("it ends by itself") { CHECK(walk.settle(event::Ended{0}) == kRanksEnd); }
  SECTION("it does not") {
    CHECK(walk.pass(1s) == "Signal");
    CHECK(walk.pass(kSignalGrace) == kRanksEnd);
  }
  CHECK((walk.report.phase == Phase::Exited && walk.report.exit.cause == ExitCause::Stopped));
}

TEST_CASE("a rank whose files cannot be uploaded has failed, and that is saved before they move") {
  Walk walk = running_rank();
  walk.tell(event::Ended{0});
  walk.tell(event::Done{});
  CHECK(walk.tell(event::Done{}) == "Upload");
  CHECK(walk.tell(kOutage).empty());
  walk.time += kActionRetryInterval;
  CHECK(walk.tell(event::Tick{}) == "Upload");
  walk.time += kUploadRetryLimit;
  CHECK(walk.tell(kOutage) == "Save KeepFiles");
  CHECK(walk.save.record.exit->cause == ExitCause::Crashed);
  walk.tell(event::FilesKept{"/unsent/1"});
  CHECK(walk.settle(event::Done{}) == "LogError Save Report");
  CHECK_THAT(walk.report.exit.message, says("the service is away. They are kept on its agent, in /unsent/1"));
}

TEST_CASE("the records of the first release are read, and a damaged one is not taken for unstarted") {
  const TemporaryFolder folder;
  for (const auto& [name, text] :
       {std::pair("a", R"({"port":2222,"started":true,"exit":{"cause":"finished","code":0,"message":""}})"),
        {"b", R"({"port":2222})"},
        {".draft", R"({"started":false})"}}) {
    make_private_directory(folder.path / name);
    replace_file(folder.path / name / "rank.json", text, Durability::Cached);
  }
  std::vector<FoundRecord> found = find_records(folder.path, Kind::Rank);
  std::ranges::sort(found, {}, &FoundRecord::folder);
  REQUIRE(found.size() == 2);
  const Record& whole = found[0].record.value();
  CHECK((whole.port == 2222 && whole.started && whole.exit->cause == ExitCause::Finished));
  CHECK_FALSE(found[1].record.has_value());
}

TEST_CASE_METHOD(TemporaryFolder, "an allocation's folder that cannot be finished leaves no draft") {
  create_directories(path / "a.1/in the way");
  CHECK_THROWS(make_folder_with_record(path / "a.1", Kind::Rank, {}));
  CHECK(std::distance(std::filesystem::directory_iterator(path), {}) == 1);
}

namespace {

/// What the workloads of a table have been asked to do.
struct Performed {
  void add(const std::string& name) {
    const Lock lock(mutex);
    names.push_back(name);
    changed.notify_all();
  }

  std::string until(const std::string& last) {
    Lock lock(mutex);
    changed.wait_for(lock, 30s, [&]() REQUIRES(mutex) { return contains(names, last); });
    return join(std::exchange(names, {}), " ");
  }

  Mutex mutex;
  Condition changed;
  Strings names GUARDED_BY(mutex);
};

/// A board whose pull hangs, on a full disk.
class StuckBoard final : public Workload {
 public:
  explicit StuckBoard(Performed& performed) : performed_(performed) {}
  void handle(const protocol::MasterMessage& /*message*/) override {}
  void unsubscribe() override {}
  Observation observe(const Interrupts& /*interrupts*/) override { return {}; }

  std::optional<Event> perform(const Action& action, const Interrupts& interrupts) override {
    performed_.add(name_of_action(action));
    if (std::holds_alternative<action::Save>(action))
      throw std::system_error(ENOSPC, std::generic_category());
    if (std::holds_alternative<action::Prepare>(action) && !pause(interrupts.stop, 1h))
      throw Error(Code::Internal, "cancelled");
    return std::nullopt;
  }

 private:
  Performed& performed_;
};

}  // namespace

TEST_CASE("a supervisor interrupts a pull for a stop or a shutdown, and only a stop removes the container") {
  Performed performed;
  std::vector<protocol::AgentMessage> sent;
  std::optional<AllocationTable> table;
  table.emplace([&sent](const protocol::AgentMessage& message) { sent.push_back(message); },
                [&performed](const protocol::MasterMessage& /*order*/) {
                  return NewAllocation{Lifecycle::begin(Kind::Board, {}),
                                       std::make_unique<StuckBoard>(performed)};
                });
  table->handle(protocol::Run{{.id = "a.1"}});
  table->handle(protocol::Run{{.id = "a.1"}});
  CHECK(performed.until("Prepare") == "Open Prepare");
  CHECK(table->unsubscribe_all() == Strings{"a.1"});

  SECTION("a stop") {
    table->handle(protocol::Stop{"a.1"});
    CHECK(performed.until("DeleteTree") == "StopWatching Save Remove Report DeleteTree");
    table->handle(protocol::Release{"a.1"});
    CHECK(table->unsubscribe_all().empty());
    CHECK(performed.until("DeleteFiles") == "DeleteFiles");
  }
  SECTION("an order to run what is still being removed") {
    const Lock holds_up_the_removal(performed.mutex);
    table->handle(protocol::Release{"a.1"});
    table->handle(protocol::Run{{.id = "a.1"}});
    REQUIRE(sent.size() == 1);
    CHECK(std::get<protocol::Report>(sent[0]).exit.cause == ExitCause::Crashed);
  }
  SECTION("a shutdown") {
    table.reset();
    performed.add("gone");
    CHECK(performed.until("gone") == "gone");
  }
  SECTION("an order for another allocation") {
    table->handle(protocol::RunJob{.step = protocol::RunJob::Step::Start, .container = {.id = "b.0"}});
    CHECK(std::get<protocol::Report>(sent.at(0)).exit.cause == ExitCause::Crashed);
    CHECK_THROWS_WITH(table->handle(protocol::Run{{.id = "../c"}}), says("is no allocation ID"));
    CHECK(table->unsubscribe_all() == Strings{"a.1"});
  }
}

}  // namespace tbhub::agent
