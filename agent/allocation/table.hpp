#pragma once

#include <map>

#include "agent/board/board.hpp"

namespace tbhub::agent {

/// All of an agent's allocations. Any thread may call it, and only `remove_orphans` and `usage` block.
class Runner {
 public:
  /// Adopts what the state directory records.
  Runner(Host host, WarmPool& pool);

  /// Begins a new link: returns the allocations held, and reports on none until the master asks.
  Strings begin_link();
  void handle(const protocol::Run& run);
  void handle(const protocol::Refresh& refresh);
  void handle(const protocol::Stop& stop);
  void handle(const protocol::Release& release);
  void handle(const protocol::LogsStored& news);
  void handle(const protocol::CloseIfIdle& order) const;
  void handle(const protocol::Reopen& order) const { host_.gateway.reopen(order.allocation_id); }

  protocol::Usage usage(const std::string& allocation_id);
  /// Removes our containers that no record accounts for, and that are no job's.
  void remove_orphans(const std::function<bool(const std::string&)>& is_rank);

 private:
  Supervisor* find(const std::string& id);

  Host host_;
  WarmPool& pool_;
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<Supervisor>> supervisors_;
};

}  // namespace tbhub::agent
