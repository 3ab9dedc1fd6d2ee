#include "tests/sim/supervisor.hpp"

#include "common/base/overloaded.hpp"

namespace tbhub::sim {
namespace {

namespace action = agent::action;

constexpr int kRankPort = 2222;
/// In the order of `agent::Action`.
constexpr std::array<std::string_view, std::variant_size_v<agent::Action>> kActionNames{
    "Open",   "Inspect", "Prepare",        "Create",          "Save",       "Start",
    "Watch",  "Report",  "OpenToRequests", "CloseToRequests", "Signal",     "StopWatching",
    "Remove", "Upload",  "KeepFiles",      "LogError",        "DeleteTree", "DeleteFiles"};

template <class... Types>
bool is_one_of(const agent::Action& action) {
  return (std::holds_alternative<Types>(action) || ...);
}

}  // namespace

Supervisor::Supervisor(Host& host, std::string id, agent::Kind kind, agent::Lifecycle lifecycle)
    : host_(host),
      id_(std::move(id)),
      kind_(kind),
      lifecycle_(std::move(lifecycle)),
      report_{id_, agent::first_phase(kind, lifecycle_.record())} {
  if (report_.phase == protocol::Phase::Running) host_.gateway[id_] = {host_.world.now()};
}

void Supervisor::later(Duration delay, std::function<void()> work) {
  host_.world.after(delay, [weak = weak_from_this(), run = std::move(work)] {
    if (const std::shared_ptr<Supervisor> alive = weak.lock()) run();
  });
}

void Supervisor::tell(const agent::Event& event) {
  const Time now = host_.world.now();
  agent::Actions actions = lifecycle_.advance(event, now);
  if (!actions.empty()) {
    require(batch_.empty(), "a lifecycle asks for one batch at a time", id_);
    std::ranges::move(actions, std::back_inserter(batch_));
    schedule_next_action();
  }
  if (const Time due = lifecycle_.deadline(); std::exchange(tick_due_, due) != due && due != Time::max())
    later(std::max(due, now) - now, [this] { tell(agent::event::Tick{}); });
}

void Supervisor::schedule_next_action() {
  const bool is_slow = is_one_of<action::Prepare, action::Remove, action::Upload>(batch_.front());
  later(host_.world.between(10us, is_slow ? 1s : 20ms), [this] { run_next_action(); });
}

void Supervisor::run_next_action() {
  World& world = host_.world;
  const agent::Action current = std::move(batch_.front());
  std::optional<agent::event::Failed> failure = draw_failure(current);
  world.trace("{} {}{}", id_, kActionNames.at(current.index()), failure ? " fails" : "");
  // A driver whose answer is lost may have done what it was asked.
  const bool takes_effect =
      !failure || (is_one_of<action::Create, action::Start, action::Remove>(current) && world.one_in(2));
  if (takes_effect) perform(current);
  if (world.mishap(kind_ == agent::Kind::Rank ? 100 : 400)) {
    ++world.totals.crashes_after.at(current.index());
    return host_.crash();
  }
  if (const auto* save = std::get_if<action::Save>(&current); save != nullptr && save->is_optional)
    failure.reset();
  batch_.pop_front();
  if (failure) {
    batch_.clear();
    tell(*failure);
  } else if (batch_.empty()) {
    tell(agent::event::Done{});
  } else {
    schedule_next_action();
  }
}

std::optional<agent::event::Failed> Supervisor::draw_failure(const agent::Action& action) {
  using namespace agent::action;
  World& world = host_.world;
  if (is_one_of<Prepare>(action) && orders_.must_stop && world.one_in(2)) return {{"interrupted"}};
  const bool can_fail = is_one_of<Open, Inspect, Prepare, Create, Save, Start, Watch, Remove, Upload>(action);
  if (!can_fail || !world.mishap(is_one_of<Inspect, Upload>(action) ? 8 : 120)) return std::nullopt;
  const bool is_transient = world.one_in(2);
  const bool is_retried = is_one_of<Remove>(action) || (is_transient && is_one_of<Inspect, Upload>(action));
  if (!is_retried) host_.facts.harmed_tasks.insert(master::task_of(id_));
  return {{"the action failed", is_transient, is_one_of<Open, Save>(action)}};
}

void Supervisor::perform(const agent::Action& action) {
  using namespace agent::action;
  Machine& machine = host_.machine;
  const auto on_disk =
      Overloaded{[&](const Open& open) {
                   machine.folders.try_emplace(id_, Machine::Folder{open.record, kind_, open.record});
                 },
                 [&](const Save& save) {
                   // Without a folder there is nowhere to save, and only an optional save is tried then.
                   if (!save.is_optional || machine.folders.contains(id_))
                     machine.save(id_, save.record, save.is_durable);
                 },
                 [&](const Upload& /*upload*/) { host_.facts.ranks[id_].is_uploaded = true; },
                 [&](const KeepFiles& /*keep*/) { tell(agent::event::FilesKept{"kept"}); },
                 [](const LogError& /*error*/) {},
                 [](const DeleteTree& /*deletion*/) {},
                 [&](const DeleteFiles& /*deletion*/) { machine.folders.erase(id_); }};
  const auto in_driver =
      Overloaded{[&](const Inspect& /*inspect*/) {
                   const auto found = machine.containers.find(id_);
                   if (found != machine.containers.end() && !found->second.is_started)
                     tell(agent::event::FoundUnstarted{});
                 },
                 [&](const Prepare& prepare) {
                   if (kind_ == agent::Kind::Rank)
                     tell(agent::event::PortChosen{prepare.port == 0 ? kRankPort : prepare.port});
                 },
                 [&](const Create& /*create*/) { machine.create(id_, kind_); },
                 [&](const Start& /*start*/) { machine.start(id_); },
                 [&](const Watch& /*watch*/) {
                   is_watching_ = true;
                   if (host_.world.mishap(60)) break_later();
                   look_at_container();
                 },
                 [&](const Signal& signal) { machine.signal(id_, signal.is_graceful); },
                 [&](const Remove& /*remove*/) { machine.containers.erase(id_); }};
  const auto in_agent =
      Overloaded{[&](const Report& report) { set_report(report); },
                 [&](const OpenToRequests& /*open*/) { host_.gateway[id_] = {host_.world.now()}; },
                 [&](const CloseToRequests& /*close*/) {
                   host_.gateway.erase(id_);
                   if (!host_.world.one_in(4))
                     later(host_.world.between(1ms, 1s), [this] { tell(agent::event::Drained{}); });
                 },
                 [&](const StopWatching& /*stop*/) {
                   is_watching_ = false;
                   host_.gateway.erase(id_);
                 }};
  std::visit(Overloaded{on_disk, in_driver, in_agent}, action);
}

void Supervisor::break_later() {
  host_.facts.harmed_tasks.insert(master::task_of(id_));
  later(host_.world.between(1ms, 10s), [this] {
    if (!is_watching_ || !batch_.empty()) return;
    if (host_.world.one_in(2)) return tell(agent::event::Failed{"the watch failed"});
    tell(agent::event::Broken{{protocol::ExitCause::Crashed, "it cannot go on"}});
  });
}

void Supervisor::look_at_container() {
  if (!is_watching_) return;
  const auto found = host_.machine.containers.find(id_);
  if (found == host_.machine.containers.end()) return tell(agent::event::Ended{});
  if (found->second.ended) return tell(*found->second.ended);
  if (found->second.is_serving) tell(agent::event::Serving{});
}

void Supervisor::receive(const protocol::MasterMessage& message) {
  std::visit(Overloaded{[&](const protocol::Run& order) { subscribe(order.logs_received); },
                        [&](const protocol::Stop& order) { subscribe(order.logs_received); },
                        [&](const protocol::RunJob& order) {
                          subscribe(order.logs_received);
                          trace_capture(order.capture.id);
                        },
                        [&](const protocol::Release& /*order*/) { unsubscribe(); },
                        [&](const protocol::LogsStored& stored) {
                          lines_stored_ = std::max(lines_stored_, stored.count);
                          send_what_is_due();
                        },
                        [](const auto& /*other*/) {}},
             message);
  agent::add_order(orders_, message);
  tell(orders_);
}

void Supervisor::subscribe(std::int64_t logs_received) {
  is_subscribed_ = is_report_due_ = true;
  lines_sent_ = lines_stored_ = logs_received;
  send_what_is_due();
}

void Supervisor::set_report(const action::Report& report) {
  report_ = {id_, report.phase, report.exit, report.port};
  is_report_due_ = true;
  const auto folder = host_.machine.folders.find(id_);
  if (folder != host_.machine.folders.end() && host_.world.one_in(3)) ++folder->second.log_lines;
  if (is_subscribed_ && kind_ == agent::Kind::Board && report.phase == protocol::Phase::Running &&
      host_.world.one_in(2))
    host_.send(protocol::SourcesReport{id_, {{.state = protocol::SourceState::Ok}}});
  send_what_is_due();
}

void Supervisor::send_what_is_due() {
  if (!is_subscribed_) return;
  const auto folder = host_.machine.folders.find(id_);
  if (folder == host_.machine.folders.end() || lines_stored_ >= folder->second.log_lines) {
    if (std::exchange(is_report_due_, false)) host_.send(report_);
  } else if (lines_sent_ <= lines_stored_) {
    lines_sent_ = lines_stored_ + 1;
    host_.send(protocol::Logs{id_, lines_stored_, {{.time_us = lines_sent_}}});
  }
}

void Supervisor::trace_capture(int capture_id) {
  if (std::exchange(capture_id_, capture_id) == capture_id || capture_id == 0) return;
  later(host_.world.between(1ms, 5s), [this, capture_id] {
    if (is_subscribed_)
      host_.send(protocol::CaptureReport{id_, capture_id, {.state = protocol::CaptureState::Done}});
  });
}

}  // namespace tbhub::sim
