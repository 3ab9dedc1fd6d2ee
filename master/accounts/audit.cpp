#include <nlohmann/json.hpp>

#include "master/accounts/audit_table.hpp"
#include "master/accounts/routes.hpp"
#include "master/http/replies.hpp"

namespace tbhub::master {
namespace {

constexpr std::int64_t kDefaultEntries = 100;
constexpr std::int64_t kMostEntries = 10000;

/// Quotes a field, and defuses one that a spreadsheet would run as a formula. Stored entries have no line
/// breaks.
std::string csv_field(std::string_view text) {
  const std::string_view start = trim(text).substr(0, 1);
  std::string field = start.find_first_of("=+-@") == 0 ? "\"'" : "\"";
  for (const char c : text) field.append(c == '"' ? 2 : 1, c);
  return field + "\"";
}

http::Response as_csv(const std::vector<AuditEntry>& entries) {
  std::string body = "id,time,actor,address,action,target,detail\r\n";
  for (const AuditEntry& entry : entries) {
    body += fmt::format("{},{},{},{},{},{},{}\r\n", entry.id, format_time(entry.time), csv_field(entry.actor),
                        entry.address, entry.action, csv_field(entry.target), csv_field(entry.detail));
  }
  http::Response response = http::json_response(std::move(body));
  response.headers.set("Content-Type", "text/csv; charset=utf-8");
  response.headers.add("Content-Disposition", "attachment; filename=\"audit.csv\"");
  return response;
}

http::Response list_audit_entries(const AccountServices& services, const Call& call) {
  const http::Query query = call.query();
  const std::string format = lower(query.get("format"));
  if (!contains(Strings{"", "json", "csv"}, format))
    throw Error(Code::InvalidArgument, "format: expected json or csv, not {}", quote(format));
  const std::int64_t limit = query.count("limit");
  if (limit > kMostEntries)
    throw Error(Code::InvalidArgument, "limit: at most {}; get the older entries with beforeId",
                kMostEntries);
  const Paged<AuditEntry> found =
      AuditTable(services.database)
          .entries({query.get("actor"), query.get("action"), query.count("beforeId")}, query.count("offset"),
                   limit == 0 ? kDefaultEntries : limit);
  if (format == "csv") return as_csv(found.rows);
  Json list = Json::array();
  for (const AuditEntry& entry : found.rows) {
    list.push_back({{"id", entry.id},
                    {"time", format_time(entry.time)},
                    {"actor", entry.actor},
                    {"address", entry.address},
                    {"action", entry.action},
                    {"target", entry.target},
                    {"detail", entry.detail}});
  }
  Page page(query, found.total);
  page.end = page.begin + found.rows.size();
  return reply({{"entries", list}, {"pagination", page.pagination()}});
}

}  // namespace

RouteTable<AccountServices> audit_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"GET", "/api/v1/audit", Admin, Worker, Retry}, list_audit_entries},
  };
}

}  // namespace tbhub::master
