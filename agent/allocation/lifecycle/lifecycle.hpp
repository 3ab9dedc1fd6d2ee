#pragma once

#include "agent/allocation/lifecycle/actions.hpp"
#include "agent/allocation/lifecycle/events.hpp"
#include "agent/allocation/lifecycle/exits.hpp"
#include "common/base/time.hpp"

namespace tbhub::agent {

/// Between tries of an action that failed.
constexpr Duration kActionRetryInterval = 1s;
/// The time between SIGTERM and SIGKILL, in which a rank can save a checkpoint.
constexpr Duration kSignalGrace = 10s;
/// How long an ended rank's uploads are retried.
constexpr Duration kUploadRetryLimit = 5min;

/// How long a stopped board's requests in flight may take.
struct DrainLimits {
  Duration usual = 2s;
  Duration graceful = 30s;
};

/// The life of one allocation, from wherever its record says it is to the deletion of its files. This class
/// only decides: it reads no clock and does no I/O, and `Supervisor` carries out its actions.
///
/// An agent may die between any two actions. The next agent makes a new lifecycle from the saved record.
class Lifecycle {
 public:
  /// Each stage is named after the last batch of actions that was asked for. A lifecycle only moves down this
  /// list, and the code compares stages by their order.
  enum class Stage : std::uint8_t {
    New,
    Opening,
    Inspecting,
    Preparing,
    AwaitingStart,
    Starting,
    Watching,
    Draining,
    Terminating,
    Killing,
    StoppingWatch,
    Removing,
    Uploading,
    KeepingFiles,
    Exited,
    Deleting,
    Finished,
  };

  /// Begins an allocation. A record that says `started` is that of a board in a warm container or a pod.
  static Lifecycle begin(Kind kind, Record record, DrainLimits limits = {});
  /// Takes over an allocation from an earlier agent. A rank's record is absent if it could not be read.
  static Lifecycle adopt(Kind kind, std::optional<Record> record);

  /// Returns the next batch of actions, if one is due. They are to be run in order, and answered with one
  /// `Done` or `Failed`. Other events may come at any time, but no batch is returned before that answer.
  Actions advance(const Event& event, Time now);

  [[nodiscard]] Stage stage() const { return stage_; }
  [[nodiscard]] const Record& record() const { return record_; }
  /// Returns the time by which a `Tick` is needed.
  [[nodiscard]] Time deadline() const { return deadline_; }
  /// Returns whether events about the container are wanted.
  [[nodiscard]] bool is_watching() const { return stage_ >= Stage::Watching && stage_ <= Stage::Killing; }

 private:
  Lifecycle(Kind kind, Record record, bool is_adopted, DrainLimits limits)
      : kind_(kind), is_adopted_(is_adopted), limits_(limits), record_(std::move(record)) {}

  void remember(const Event& event, Time now);
  Actions decide(Time now);
  Actions decide_before_start(Time now);
  Actions decide_while_running(Time now);
  Actions decide_after_end(Time now);

  Actions enter(Stage stage, Actions actions, Time deadline = Time::max());
  Actions retry(Action action, Time now);
  Actions prepare();
  Actions start();
  Actions watch(Time now);
  /// Drains a board or signals a rank, before `end`.
  Actions stop_gently(protocol::Exit exit, Time now);
  /// An empty outcome means that the allocation was stopped, unless an earlier cause is known.
  Actions end(Outcome outcome);
  Actions give_up_uploading();
  Actions report_exit(Actions first = {});

  Kind kind_;
  bool is_adopted_;
  DrainLimits limits_;
  Record record_;
  Stage stage_ = Stage::New;
  /// A batch has not been answered yet.
  bool is_busy_ = false;
  /// A rank that was released before its first order has not opened its files, and so uploads nothing.
  bool was_opened_ = false;
  Time deadline_ = Time::max();
  /// When the drain or the last upload began.
  Time wait_began_;
  Explanation explanation_ = Explanation::None;
  std::string upload_error_;

  // What the events have said.
  Orders orders_;
  std::optional<event::Failed> failure_;
  bool is_unstarted_ = false;
  std::optional<event::Serving> serving_;
  bool is_drained_ = false;
  std::optional<event::Ended> ended_;
  std::optional<protocol::Exit> broken_;
  event::Diagnosis diagnosis_;
  std::string kept_in_;
};

/// Returns the phase to report for an adopted allocation until its lifecycle reports another.
protocol::Phase first_phase(Kind kind, const Record& record);

}  // namespace tbhub::agent
