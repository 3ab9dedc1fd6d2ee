#pragma once

#include <future>
#include <thread>

#include "common/base/process.hpp"
#include "master/core/database/connection.hpp"

namespace tbhub::cli {

/// A PostgreSQL server in a private folder, reachable only through a socket there. It is started again
/// if it dies, and stops with this object or this program.
class PrivatePostgres {
 public:
  explicit PrivatePostgres(const Path& state_dir);
  PrivatePostgres(const PrivatePostgres&) = delete;

  [[nodiscard]] master::DatabaseConfig config() const;

 private:
  [[nodiscard]] Process run(const std::string& program, const Strings& arguments) const;
  void create_cluster() const;
  void start(const std::stop_token& stop);
  void stop_server();
  /// A child's parent is the thread that started it, so one thread starts the server each time.
  void supervise(const std::stop_token& stop);
  [[noreturn]] void fail(std::string_view what) const;

  Path folder_path_;
  Path log_path_;
  Path programs_;
  /// PostgreSQL refuses to run as root.
  std::optional<Account> account_;
  Fd folder_;
  Fd log_;
  std::optional<Process> server_;
  /// The constructor waits on this promise for the first start.
  std::promise<void> started_;
  std::jthread supervisor_;
};

}  // namespace tbhub::cli
