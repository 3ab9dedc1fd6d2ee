#pragma once

#include "common/base/process.hpp"
#include "master/store/database.hpp"

namespace tbhub::cli {

/// A PostgreSQL server in a private folder, reachable only through a socket there. It stops with this
/// object, and also if the thread that made it is killed.
class PrivatePostgres {
 public:
  explicit PrivatePostgres(const Path& state_dir);
  PrivatePostgres(const PrivatePostgres&) = delete;
  ~PrivatePostgres();

  [[nodiscard]] master::DatabaseConfig config() const;

 private:
  [[nodiscard]] Process run(const std::string& program, const Strings& arguments) const;
  void create_cluster() const;
  void start();
  [[noreturn]] void fail(std::string_view what) const;

  Path folder_path_;
  Path log_path_;
  Path programs_;
  /// PostgreSQL refuses to run as root.
  std::optional<Account> account_;
  Fd folder_;
  Fd log_;
  std::optional<Process> server_;
};

}  // namespace tbhub::cli
