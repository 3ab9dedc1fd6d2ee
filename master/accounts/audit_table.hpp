#pragma once

#include "common/base/time.hpp"
#include "master/core/database/connection.hpp"
#include "master/http/access_control.hpp"

namespace tbhub::master {

/// Empty fields let all pass.
struct AuditFilter {
  std::string actor;
  /// The beginning of an action.
  std::string action;
  /// Entries with a smaller ID.
  std::int64_t before_id = 0;
};

class AuditTable {
 public:
  explicit AuditTable(ConnectionPool& pool) : pool_(pool) {}

  void add(const AuditEntry& entry);
  /// Newest first.
  Paged<AuditEntry> entries(const AuditFilter& filter, std::int64_t offset, std::int64_t limit);
  /// Deletes some of the entries before that time. Returns whether more may be left.
  bool prune(Time before);

 private:
  ConnectionPool& pool_;
};

}  // namespace tbhub::master
