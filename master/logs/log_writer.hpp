#pragma once

#include <list>

#include "master/core/control/control.hpp"
#include "master/logs/log_tables.hpp"

namespace tbhub::master {

/// Stores agents' log lines on a thread of its own, and then tells the scheduler how many there are. An agent
/// sends an allocation's next lines only when the last have been confirmed, which is the back-pressure.
class LogWriter {
 public:
  LogWriter(Control& control, ConnectionPool& database);

  /// Never blocks. Returns false, and drops the lines, if the allocation does not run on that agent. Throws
  /// if the agent has sent far more than it may.
  bool add(const std::string& agent_id, protocol::Logs logs);

 private:
  struct Entry {
    event::LoggedLines lines;
    LogBatch batch;
    std::int64_t bytes = 0;
  };
  using Entries = std::list<Entry>;

  void run(const std::stop_token& stop);
  /// The tasks' owners take turns.
  Entries take_round() REQUIRES(mutex_);
  void write_round(Entries round, const std::stop_token& stop);
  /// Returns the batches' keys, or none if this master no longer leads.
  std::vector<std::int64_t> write(const std::vector<LogBatch>& batches, const std::stop_token& stop);

  Control& control_;
  LogTables tables_;
  Mutex mutex_;
  Condition arrived_;
  std::map<int, Entries> by_owner_ GUARDED_BY(mutex_);
  int last_owner_ GUARDED_BY(mutex_) = 0;
  std::map<std::string, std::int64_t> bytes_by_agent_ GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace tbhub::master
