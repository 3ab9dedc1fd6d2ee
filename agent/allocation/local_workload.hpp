#pragma once

#include <thread>

#include "agent/allocation/log/reporter.hpp"
#include "agent/allocation/workload.hpp"
#include "agent/drivers/driver.hpp"

namespace tbhub::agent {

/// What boards and ranks have in common: a container that a driver runs, and a folder with a record and a
/// log.
class LocalWorkload : public Workload {
 public:
  void handle(const protocol::MasterMessage& message) override;
  void unsubscribe() override { reporter_.unsubscribe(); }
  /// Performs the actions that are the same for boards and ranks, and ignores the others.
  std::optional<Event> perform(const Action& action, const Interrupts& interrupts) override;
  void detach() override { output_reader_ = {}; }

  /// This is the allocation's ID, unless a board runs in a warm container.
  [[nodiscard]] const std::string& container_id() const { return container_id_; }

 protected:
  /// The folder is named after the container.
  LocalWorkload(Kind kind, const std::string& id, const Record& record, Path folder, Driver& driver,
                SendToMaster send);

  /// Returns what the driver is to create.
  virtual Container describe_container() = 0;
  /// Adds a line that the container printed to the log. It is called on the thread that reads the output.
  virtual void log_output(Time time, std::string_view line) { reporter_.output(time, line); }

  /// Adds an `Ended` event if the container has ended.
  void observe_end(Observation& seen, std::int64_t memory_limit) const;
  [[nodiscard]] Driver::Progress progress_to_log();
  [[nodiscard]] const Path& folder() const { return folder_; }
  Reporter& reporter() { return reporter_; }

 private:
  void open(const Record& record);
  void read_output(const std::stop_token& stop);

  Kind kind_;
  Path folder_;
  std::string container_id_ = folder_.filename();
  Driver& driver_;
  Reporter reporter_;
  /// This is kept only from `Create` to `Start`.
  std::optional<Container> container_;
  mutable Mutex ending_mutex_;
  std::optional<Ending> ending_ GUARDED_BY(ending_mutex_);
  std::jthread output_reader_;
};

}  // namespace tbhub::agent
