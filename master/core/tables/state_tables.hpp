#pragma once

#include <optional>

#include "master/core/database/connection.hpp"
#include "master/core/model/changes.hpp"
#include "master/core/model/lease.hpp"

namespace tbhub::master {

/// The keys of rows that have changed, or gone.
struct Notifications {
  Strings tasks;
  Strings agents;
  Strings users;
  bool workspaces = false;
  Strings credentials;
};

struct Tasks {
  std::vector<Board> boards;
  std::vector<Job> jobs;
};

/// The scheduler's durable state and the lease, over one connection and for one thread. After a failure,
/// whose outcome may be unknown, connect again and load everything.
class StateTables {
 public:
  /// Brings the schema up to date.
  explicit StateTables(DatabaseConfig config);

  [[nodiscard]] const std::string& cluster_id() const { return cluster_id_; }
  /// Returns the IP address from which this master first reached the database.
  [[nodiscard]] const std::string& local_address() const { return local_address_; }

  /// Connects, and listens for a notification of each change.
  void connect();
  /// Disconnecting also gives up the lease.
  void disconnect() { connection_.reset(); }
  /// Returns the notifications that have arrived with the answers so far.
  Notifications take_changes();
  void await_changes(Duration limit) const { connection_->await_notification(limit); }

  /// No IDs means all.
  Tasks load_tasks(const Strings& ids);
  std::vector<Agent> load_agents(const Strings& ids);

  Lease lease();
  /// Returns the new epoch, or nothing if the lease has moved since it was seen. The answer brings the
  /// notifications of all that earlier leaders wrote, and none about tasks or agents follow.
  std::optional<std::int64_t> take_lease(const Lease& seen, const Peer& self);
  /// Writes all of the changes or none. Returns false if the epoch is over.
  bool commit(std::int64_t epoch, const Peer& self, const Changes& changes);

 private:
  DatabaseConfig config_;
  std::string cluster_id_;
  std::string local_address_;
  Duration answer_timeout_ = kLeaseTime;
  std::optional<Connection> connection_;
};

}  // namespace tbhub::master
