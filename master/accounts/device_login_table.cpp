#include "master/accounts/device_login_table.hpp"

namespace tbhub::master {

void DeviceLoginTable::add(const std::string& device_digest, const std::string& user_code,
                           const std::string& address, Time expires_at) {
  pool_.query("INSERT INTO device_logins VALUES ($1, $2, $3, $4)",
              {device_digest, user_code, address, format_time(expires_at)});
}

std::optional<std::string> DeviceLoginTable::confirm(const std::string& user_code, const Credential& with) {
  const std::vector<Json> rows = pool_.query(R"(
      UPDATE device_logins SET confirmed_with = $2 WHERE user_code = $1 AND confirmed_with IS NULL AND expires_at > $3
      RETURNING to_jsonb(address))",
                                             {user_code, with.digest, format_time(now())});
  return rows.empty() ? std::nullopt : std::optional(rows.front().get<std::string>());
}

std::optional<std::string> DeviceLoginTable::collect(const std::string& device_digest) {
  const std::vector<Json> rows = pool_.query(R"(
      WITH taken AS (
        DELETE FROM device_logins WHERE device_digest = $1 AND expires_at > $2 AND confirmed_with IS NOT NULL
        RETURNING confirmed_with)
      SELECT to_jsonb(confirmed_with) FROM taken UNION ALL
      SELECT '""' FROM device_logins WHERE device_digest = $1 AND expires_at > $2 AND confirmed_with IS NULL)",
                                             {device_digest, format_time(now())});
  return rows.empty() ? std::nullopt : std::optional(rows.front().get<std::string>());
}

}  // namespace tbhub::master
