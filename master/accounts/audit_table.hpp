#pragma once

#include "common/base/time.hpp"
#include "master/core/database/connection.hpp"
#include "master/http/access_control.hpp"

namespace tbhub::master {

/// An empty field matches every entry.
struct AuditFilter {
  std::string actor;
  /// Matches actions that begin with this text.
  std::string action;
  /// Matches entries with a smaller ID.
  std::int64_t before_id = 0;
};

class AuditTable {
 public:
  explicit AuditTable(ConnectionPool& pool) : pool_(pool) {}

  void add(const AuditEntry& entry);
  /// Returns the newest first.
  Paged<AuditEntry> entries(const AuditFilter& filter, std::int64_t offset, std::int64_t limit);
  /// Deletes some of the entries before that time. Returns whether more may be left.
  bool prune(Time before);

 private:
  ConnectionPool& pool_;
};

}  // namespace tbhub::master
