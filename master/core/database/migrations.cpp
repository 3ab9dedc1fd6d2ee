#include "master/core/database/migrations.hpp"

#include <nlohmann/json.hpp>

#include "common/base/embedded.hpp"
#include "common/base/error.hpp"
#include "common/base/log.hpp"
#include "master/core/database/connection.hpp"

namespace tbhub::master {

std::vector<EmbeddedFile> migration_files();

std::size_t latest_schema_version() { return migration_files().size(); }

void migrate(Connection& connection) {
  const std::vector<EmbeddedFile> files = migration_files();
  connection.execute(R"(
    BEGIN;
    SET LOCAL statement_timeout = '1h';
    SELECT pg_advisory_xact_lock(hashtext('tbhub migrations'));
    CREATE TABLE IF NOT EXISTS schema_migrations (
      version integer PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now()))");
  const std::size_t applied =
      connection.query("SELECT coalesce(max(version), 0) FROM schema_migrations").at(0);
  if (applied > files.size()) {
    throw Error(Code::FailedPrecondition,
                "the database has schema version {}, and this release knows only up to {}; run a newer tbhub",
                applied, files.size());
  }
  if (applied == 0 && !connection.query("SELECT 1 WHERE to_regclass('users') IS NOT NULL").empty()) {
    throw Error(Code::FailedPrecondition,
                "the database holds the tables of another program; give tbhub an empty one in db.name");
  }
  for (std::size_t index = applied; index < files.size(); ++index) {
    log::info("applying migration {}", files[index].name);
    connection.execute(std::string(files[index].content));
    connection.query("INSERT INTO schema_migrations (version) VALUES ($1)", {std::to_string(index + 1)});
  }
  connection.execute("COMMIT");
}

}  // namespace tbhub::master
