#include "master/cluster/certificate_table.hpp"

#include <nlohmann/json.hpp>

#include "master/core/database/connection.hpp"

namespace tbhub::master {

std::string load_or_save_pair(const DatabaseConfig& database, const std::string& name,
                              const std::string& fresh, std::optional<Time> expires_at) {
  Connection connection(database);
  connection.execute("DELETE FROM certificates WHERE expires_at < now()");
  return connection
      .query(R"(INSERT INTO certificates VALUES ($1, $2, nullif($3, '')::timestamptz)
                ON CONFLICT (name) DO UPDATE SET name = excluded.name RETURNING to_jsonb(pair))",
             {name, fresh, expires_at ? format_time(*expires_at) : ""})
      .at(0);
}

}  // namespace tbhub::master
