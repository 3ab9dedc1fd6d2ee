#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/base/json.hpp"
#include "common/base/mutex.hpp"
#include "common/base/text.hpp"
#include "common/base/time.hpp"
#include "master/config/database.hpp"

struct pg_conn;

namespace tbhub::master {

template <class Row>
struct Paged {
  std::vector<Row> rows;
  std::size_t total = 0;
};

/// One connection to PostgreSQL. Every call blocks, within a deadline. A transient failure is an `Error` with
/// `Code::Unavailable`, and a broken uniqueness rule is one with `Code::AlreadyExists`.
class Connection {
 public:
  /// Is called four times a second while the server is silent. Returning false ends the call and the
  /// connection.
  using KeepWaiting = std::function<bool(Duration waited)>;

  explicit Connection(const DatabaseConfig& config, KeepWaiting keep_waiting = {});

  /// Runs a statement whose rows, if any, each hold one JSON value.
  std::vector<Json> query(const std::string& sql, const Strings& parameters = {});
  /// Runs a statement whose columns are `text` or `bytea`, and returns their bytes.
  std::vector<Strings> query_bytes(const std::string& sql, const Strings& parameters);
  /// Runs a statement that costs more to plan than to run, and plans it only once under `name`. Returns the
  /// number of rows.
  int run_prepared(const std::string& name, std::string_view sql, const Strings& parameters);
  /// Runs several statements, which take no parameters.
  void execute(const std::string& sql);
  /// Notices, without a round trip, that the server has closed the connection.
  [[nodiscard]] bool is_open() const;

  /// The payloads of the notifications that have come.
  Strings take_notifications();
  /// Returns early if a notification may have come.
  void await_notification(Duration limit) const;
  /// This machine's IP address, on the way to the server.
  [[nodiscard]] std::string local_address() const;

 private:
  struct Result;
  Result run(const std::string& sql, const Strings& parameters, bool binary);
  Result await_result(bool was_sent);
  void await_socket(short events, Time began);

  struct Closer {
    void operator()(pg_conn* connection) const;
  };
  std::unique_ptr<pg_conn, Closer> connection_;
  KeepWaiting keep_waiting_;
  Strings prepared_;
};

/// Connections for any thread. The pool grows to the number of threads that use it at once.
class ConnectionPool {
 public:
  /// While `is_up` returns false, calls fail at once instead of each waiting for its timeout.
  ConnectionPool(DatabaseConfig config, std::function<bool()> is_up)
      : config_(std::move(config)), is_up_(std::move(is_up)) {}
  std::vector<Json> query(const std::string& sql, const Strings& parameters = {});
  std::vector<Strings> query_bytes(const std::string& sql, const Strings& parameters);
  /// Commits unless `work` throws.
  void transaction(const std::function<void(Connection&)>& work);

 private:
  Connection take();
  /// A connection that failed is closed, which also rolls its transaction back.
  void with_connection(const std::function<void(Connection&)>& work);

  DatabaseConfig config_;
  std::function<bool()> is_up_;
  Mutex mutex_;
  std::vector<Connection> idle_ GUARDED_BY(mutex_);
};

}  // namespace tbhub::master
