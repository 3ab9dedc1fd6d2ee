#include "master/accounts/audit_table.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "master/core/model/stored_json.hpp"

namespace tbhub::master {
namespace {

constexpr std::size_t kMaxFieldBytes = 1000;
constexpr int kPrunedAtOnce = 10000;

std::string audit_field(std::string_view text) { return printable(text.substr(0, kMaxFieldBytes)); }

}  // namespace

void AuditTable::add(const AuditEntry& entry) {
  pool_.query(
      "INSERT INTO audit (time, actor, address, action, target, detail) VALUES ($1, $2, $3, $4, $5, $6)",
      {format_time(entry.time), audit_field(entry.actor), entry.address, entry.action,
       audit_field(entry.target), audit_field(entry.detail)});
}

Paged<AuditEntry> AuditTable::entries(const AuditFilter& filter, std::int64_t offset, std::int64_t limit) {
  const std::string from =
      "FROM audit a WHERE $1 IN ('', actor) AND starts_with(action, $2) AND ($3::bigint = 0 OR id < $3)";
  Strings parameters{audit_field(filter.actor), audit_field(filter.action), std::to_string(filter.before_id)};
  Paged<AuditEntry> page{.total = pool_.query("SELECT count(*) " + from, parameters).at(0)};
  parameters.insert(parameters.end(), {std::to_string(offset), std::to_string(limit)});
  for (const Json& row : pool_.query(
           fmt::format("SELECT to_jsonb(a) {} ORDER BY id DESC OFFSET $4 LIMIT $5", from), parameters)) {
    page.rows.push_back({row["id"], read_time(row["time"]), row["actor"], row["address"], row["action"],
                         row["target"], row["detail"]});
  }
  return page;
}

bool AuditTable::prune(Time before) {
  return pool_
             .query(R"(
      WITH gone AS (DELETE FROM audit WHERE id IN (SELECT id FROM audit WHERE time < $1 LIMIT $2) RETURNING id)
      SELECT count(*) FROM gone)",
                    {format_time(before), std::to_string(kPrunedAtOnce)})
             .at(0) == kPrunedAtOnce;
}

}  // namespace tbhub::master
