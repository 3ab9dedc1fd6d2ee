#include "agent/allocation/local_workload.hpp"

#include "agent/allocation/record_file.hpp"
#include "common/base/log.hpp"
#include "common/base/overloaded.hpp"
#include "common/base/process.hpp"
#include "common/base/thread.hpp"

namespace tbhub::agent {

LocalWorkload::LocalWorkload(Kind kind, const std::string& id, const Record& record, Path folder,
                             Driver& driver, SendToMaster send)
    : kind_(kind),
      folder_(std::move(folder)),
      driver_(driver),
      reporter_(id, first_phase(kind, record), std::move(send),
                kind == Kind::Rank ? kRankLogRules : LogRules()) {}

void LocalWorkload::handle(const protocol::MasterMessage& message) {
  std::visit(Overloaded{[this](const protocol::LogsStored& stored) { reporter_.handle(stored); },
                        [this](const protocol::Release& /*order*/) { reporter_.unsubscribe(); },
                        [this](const auto& order) {
                          if constexpr (requires { order.logs_received; })
                            reporter_.subscribe(order.logs_received);
                        }},
             message);
}

std::optional<Event> LocalWorkload::perform(const Action& action, const Interrupts& /*interrupts*/) {
  std::optional<Event> finding;
  std::visit(
      Overloaded{
          [this](const action::Open& step) { open(step.record); },
          [&](const action::Inspect& /*step*/) {
            if (driver_.is_unstarted(container_id_)) finding = event::FoundUnstarted{};
          },
          [this](const action::Create& /*step*/) {
            driver_.create(container_.emplace(describe_container()));
          },
          [this](const action::Save& step) {
            save_record(folder_, kind_, step.record,
                        step.is_durable ? Durability::Synced : Durability::Cached);
          },
          [this](const action::Start& /*step*/) { driver_.start(*std::exchange(container_, std::nullopt)); },
          [this](const action::Watch& /*step*/) {
            output_reader_ = start_thread("the reader of a container's output",
                                          [this](const std::stop_token& stop) { read_output(stop); });
          },
          [this](const action::Report& step) { reporter_.set_phase(step.phase, step.exit, step.port); },
          [&](const action::StopWatching& /*step*/) {
            output_reader_ = {};
            finding = reporter_.diagnose(is_disk_full(folder_.parent_path()));
          },
          [this](const action::Remove& /*step*/) { driver_.remove(container_id_); },
          [this](const action::LogError& step) { reporter_.note(protocol::LogLevel::Error, step.text); },
          [](const auto& /*other*/) {}},
      action);
  return finding;
}

void LocalWorkload::open(const Record& record) {
  const bool is_new = !exists(folder_);
  if (is_new) make_folder_with_record(folder_, kind_, record);
  reporter_.open_log(folder_ / "log.jsonl");
  // A warm container's folder gets its record now. Any other is unchanged, and so is not written.
  if (!is_new && kind_ == Kind::Board && !record.ready && !record.exit)
    save_record(folder_, kind_, record, Durability::Cached);
}

void LocalWorkload::read_output(const std::stop_token& stop) {
  lower_thread_priority();
  std::optional<Ending> ending;
  try {
    ending = driver_.follow(
        container_id_, reporter_.last_output_time(),
        [this](Time time, std::string_view line) { log_output(time, line); }, stop);
  } catch (const std::exception& error) {
    log::error("cannot follow the container {}: {}", container_id_, error.what());
  }
  const Lock lock(ending_mutex_);
  ending_ = ending.value_or(Ending{});
  wakeup().wake();
}

void LocalWorkload::observe_end(Observation& seen, std::int64_t memory_limit) const {
  const Lock lock(ending_mutex_);
  if (ending_) seen.events.emplace_back(event::Ended{ending_->code, ending_->out_of_memory, memory_limit});
}

Driver::Progress LocalWorkload::progress_to_log() {
  return [this](std::string_view line) { reporter_.note(protocol::LogLevel::Info, line); };
}

}  // namespace tbhub::agent
