#pragma once

#include <map>

#include "agent/drivers/driver.hpp"
#include "common/base/json.hpp"
#include "common/base/mutex.hpp"
#include "common/base/process.hpp"

namespace tbhub::agent {

/// The ranks that are processes of this machine. Each runs under a keeper, `keeper.py`, which outlives the
/// agent and saves the rank's output and exit code. The calls are those of `Driver`.
class Keepers {
 public:
  Keepers(std::string agent_id, Path ranks_folder, Path python)
      : agent_id_(std::move(agent_id)), ranks_folder_(std::move(ranks_folder)), python_(std::move(python)) {}

  void create(const Container& container) const;
  void start(const Container& container);
  [[nodiscard]] bool is_unstarted(const std::string& id) const;
  [[nodiscard]] std::optional<Ending> follow(const std::string& id, Time since, const Driver::Output& output,
                                             const std::stop_token& stop) const;
  void signal(const std::string& id, bool is_graceful) const;
  void remove(const std::string& id);
  [[nodiscard]] protocol::Usage usage(const std::string& id) const;

 private:
  [[nodiscard]] Path folder_of(const std::string& id) const { return ranks_folder_ / id; }
  [[nodiscard]] Json order_for(const Container& container) const;
  [[nodiscard]] std::optional<Process> keeper_of(const std::string& id) const;
  [[nodiscard]] Ending ending_of(const std::string& id) const;

  std::string agent_id_;
  Path ranks_folder_;
  Path python_;
  Mutex mutex_;
  /// The keepers that this agent started, and so must reap.
  std::map<std::string, Process> children_ GUARDED_BY(mutex_);
};

}  // namespace tbhub::agent
