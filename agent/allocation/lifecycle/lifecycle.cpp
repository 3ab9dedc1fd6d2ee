#include "agent/allocation/lifecycle/lifecycle.hpp"

#include "common/base/check.hpp"
#include "common/base/overloaded.hpp"

namespace tbhub::agent {

using protocol::Exit;
using protocol::ExitCause;
using protocol::Phase;

Lifecycle Lifecycle::begin(Kind kind, Record record, DrainLimits limits) {
  CHECK(kind == Kind::Board || !record.started);
  return {kind, std::move(record), false, limits};
}

Lifecycle Lifecycle::adopt(Kind kind, std::optional<Record> record) {
  // Without a record, nobody knows whether the command has run, so it must not be started.
  if (!record) record = Record{.exit = Exit{ExitCause::Crashed, "its agent has lost its record"}};
  return {kind, std::move(*record), true, {}};
}

Actions Lifecycle::advance(const Event& event, Time now) {
  remember(event, now);
  return is_busy_ ? Actions() : decide(now);
}

void Lifecycle::remember(const Event& event, Time now) {
  std::visit(Overloaded{[&](const Orders& orders) { orders_ = orders; }, [](const event::Tick& /*tick*/) {},
                        [&](const event::Done& /*done*/) { CHECK(std::exchange(is_busy_, false)); },
                        [&](const event::Failed& failure) {
                          is_busy_ = false;
                          failure_ = failure;
                          deadline_ = now + kActionRetryInterval;
                        },
                        [&](const event::FoundUnstarted& /*found*/) { is_unstarted_ = true; },
                        [&](const event::PortChosen& chosen) { record_.port = chosen.port; },
                        [&](const event::Diagnosis& diagnosis) { diagnosis_ = diagnosis; },
                        [&](const event::FilesKept& kept) { kept_in_ = kept.folder; },
                        [&](const event::Serving& serving) { serving_ = serving; },
                        [&](const event::Drained& /*drained*/) { is_drained_ = true; },
                        [&](const event::Ended& ended) { ended_ = ended; },
                        [&](const event::Broken& broken) { broken_ = broken.exit; }},
             event);
}

Actions Lifecycle::decide(Time now) {
  if (stage_ >= Stage::StoppingWatch) return decide_after_end(now);
  if (failure_) {
    // An action that a stop interrupted has failed through nobody's fault.
    if (orders_.must_stop) return end({});
    // The command may be running well while its driver cannot be asked.
    if (stage_ == Stage::Inspecting && failure_->is_transient) return retry(action::Inspect{}, now);
    return end(outcome_of_failure(kind_, *failure_, kind_ == Kind::Board ? record_.ready : is_watching()));
  }
  return is_watching() ? decide_while_running(now) : decide_before_start(now);
}

Actions Lifecycle::decide_before_start(Time now) {
  switch (stage_) {
    case Stage::New:
      was_opened_ = kind_ == Kind::Board || orders_.has_spec;
      if (was_opened_) return enter(Stage::Opening, {action::Open{record_}});
      // A rank waits for its order, because its record holds no credentials.
      if (!orders_.is_released) return {};
      record_.exit = record_.exit.value_or(Exit{});
      return enter(Stage::Removing, {action::Remove{}});
    case Stage::Opening:
      if (record_.exit) return end({});
      if (!record_.started) return prepare();
      return is_adopted_ && !record_.ready ? enter(Stage::Inspecting, {action::Inspect{}}) : watch(now);
    case Stage::Inspecting:
      return is_unstarted_ ? prepare() : watch(now);
    case Stage::Preparing:
      if (orders_.must_stop) return end({});
      if (kind_ == Kind::Board) return start();
      return enter(Stage::AwaitingStart,
                   {action::Save{record_}, action::Report{.phase = Phase::Starting, .port = record_.port}});
    case Stage::AwaitingStart:
      if (orders_.must_stop) return end({});
      return orders_.may_start ? start() : Actions();
    default:
      CHECK(stage_ == Stage::Starting);
      return watch(now);
  }
}

Actions Lifecycle::decide_while_running(Time now) {
  switch (stage_) {
    case Stage::Draining:
      deadline_ = wait_began_ + (orders_.is_graceful ? limits_.graceful : limits_.usual);
      return is_drained_ || ended_ || now >= deadline_ ? end({}) : Actions();
    case Stage::Terminating:
      if (ended_) return end({});
      if (now < deadline_) return {};
      return enter(Stage::Killing, {action::Signal{.is_graceful = false}}, now + kSignalGrace);
    case Stage::Killing:
      return ended_ || now >= deadline_ ? end({}) : Actions();
    default:
      CHECK(stage_ == Stage::Watching);
  }
  if (orders_.must_stop) return stop_gently({}, now);
  if (ended_) return end(outcome_of_end(kind_, *ended_, record_.ready));
  if (broken_) return kind_ == Kind::Rank ? stop_gently(*broken_, now) : end({*broken_});
  if (now >= deadline_ && !serving_) return end(outcome_of_slow_start(record_.spec.start_timeout_ms * 1ms));
  if (!serving_ || record_.ready) return {};
  record_.ready = true;
  record_.uses_python_loader = serving_->uses_python_loader;
  record_.scalar_samples = serving_->scalar_samples;
  return enter(Stage::Watching,
               {action::Save{record_}, action::OpenToRequests{}, action::Report{Phase::Running}});
}

Actions Lifecycle::decide_after_end(Time now) {
  CHECK(record_.exit.has_value());
  switch (stage_) {
    case Stage::StoppingWatch:
      record_.exit = explained(kind_, {*record_.exit, explanation_}, diagnosis_);
      // The exit is saved first, because the exit code goes with the container.
      return enter(Stage::Removing, {action::Save{.record = record_, .is_optional = true}, action::Remove{}});
    case Stage::Removing:
      if (failure_) return retry(action::Remove{}, now);
      if (kind_ == Kind::Board || !was_opened_) return report_exit();
      wait_began_ = now;
      return enter(Stage::Uploading, {action::Upload{}});
    case Stage::Uploading:
      if (!failure_) return report_exit();
      if (failure_->is_transient && now < wait_began_ + kUploadRetryLimit)
        return retry(action::Upload{}, now);
      return give_up_uploading();
    case Stage::KeepingFiles: {
      const std::string text =
          kept_in_.empty() ? upload_error_ : upload_error_ + ". They are kept on its agent, in " + kept_in_;
      if (record_.exit->message == upload_error_) record_.exit->message = text;
      return report_exit({action::LogError{text}, action::Save{.record = record_, .is_optional = true}});
    }
    case Stage::Exited:
      deadline_ = Time::max();
      return orders_.is_released ? enter(Stage::Deleting, {action::DeleteFiles{}}) : Actions();
    default:
      return enter(Stage::Finished, {});
  }
}

Actions Lifecycle::enter(Stage stage, Actions actions, Time deadline) {
  CHECK(!is_busy_ && stage >= stage_);
  stage_ = stage;
  is_busy_ = !actions.empty();
  deadline_ = deadline;
  failure_.reset();
  return actions;
}

Actions Lifecycle::retry(Action action, Time now) {
  return now < deadline_ ? Actions() : enter(stage_, {std::move(action)});
}

Actions Lifecycle::prepare() {
  return orders_.must_stop ? end({}) : enter(Stage::Preparing, {action::Prepare{record_.port}});
}

Actions Lifecycle::start() {
  CHECK(!record_.exit && (!record_.started || is_unstarted_));
  // The record is saved before the command can begin, so a rank never runs twice, even after a power cut.
  record_.started = true;
  return enter(Stage::Starting,
               {action::Create{}, action::Save{.record = record_, .is_durable = kind_ == Kind::Rank},
                action::Start{}});
}

Actions Lifecycle::watch(Time now) {
  if (kind_ == Kind::Rank)
    return enter(Stage::Watching,
                 {action::Watch{}, action::Report{.phase = Phase::Running, .port = record_.port}});
  if (record_.ready) return enter(Stage::Watching, {action::Watch{}});
  Actions actions{action::Watch{}};
  // A warm or adopted container is in this phase from the beginning.
  if (stage_ == Stage::Starting) actions.insert(actions.begin(), action::Report{Phase::Starting});
  return enter(Stage::Watching, std::move(actions), now + (record_.spec.start_timeout_ms * 1ms));
}

Actions Lifecycle::stop_gently(Exit exit, Time now) {
  record_.exit = std::move(exit);
  if (kind_ == Kind::Rank) return enter(Stage::Terminating, {action::Signal{}}, now + kSignalGrace);
  wait_began_ = now;
  return enter(Stage::Draining, {action::CloseToRequests{}});
}

Actions Lifecycle::end(Outcome outcome) {
  // The first cause is the one to tell.
  if (!record_.exit) {
    record_.exit = std::move(outcome.exit);
    explanation_ = outcome.explanation;
  }
  return enter(Stage::StoppingWatch, {action::StopWatching{}});
}

Actions Lifecycle::give_up_uploading() {
  upload_error_ = "its files could not all be uploaded: " + failure_->message;
  if (record_.exit->cause == ExitCause::Finished)
    record_.exit = {ExitCause::Crashed, upload_error_, record_.exit->code};
  // The failure is saved first. Once the files have moved, a later agent would find nothing left to upload.
  return enter(Stage::KeepingFiles,
               {action::Save{.record = record_, .is_optional = true}, action::KeepFiles{}});
}

Actions Lifecycle::report_exit(Actions first) {
  first.emplace_back(action::Report{Phase::Exited, *record_.exit, record_.port});
  if (kind_ == Kind::Board) first.emplace_back(action::DeleteTree{});
  return enter(Stage::Exited, std::move(first));
}

Phase first_phase(Kind kind, const Record& record) {
  // An end is told only once the container is gone.
  if (kind == Kind::Rank || record.exit || !record.started) return Phase::Pulling;
  return record.ready ? Phase::Running : Phase::Starting;
}

}  // namespace tbhub::agent
