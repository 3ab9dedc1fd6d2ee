// tbhub audit.

#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/accounts/commands.hpp"
#include "cli/client/client.hpp"
#include "cli/client/terminal.hpp"

namespace tbhub::cli {
namespace {

struct AuditOptions {
  std::string actor;
  std::string action;
  int limit = 100;
  std::int64_t before_id = 0;
  bool csv = false;
};

void show_audit(const ClientOptions& options, const AuditOptions& audit) {
  const Client client(options);
  const std::string path =
      fmt::format("/audit?actor={}&action={}&limit={}&beforeId={}", http::percent_encode(audit.actor),
                  http::percent_encode(audit.action), audit.limit, audit.before_id);
  if (audit.csv) {
    std::cout << client.get_text(path + "&format=csv");
    return;
  }
  const Json reply = client.get(path);
  if (options.json) return print_json(reply);
  std::vector<Strings> rows{{"ID", "TIME", "WHO", "FROM", "DID", "TO", "DETAIL"}};
  for (const Json& entry : reply.at("entries")) {
    rows.push_back({dump_json(entry.at("id")), short_time(entry.at("time")), entry.at("actor"),
                    entry.at("address"), entry.at("action"), entry.at("target"), entry.at("detail")});
  }
  if (rows.size() > 1) return print_table(rows);
  say(audit.actor.empty() && audit.action.empty()
          ? "No entries."
          : "No entry matches. Check the spelling against `tbhub audit`.");
}

}  // namespace

void add_audit(Subcommand& program) {
  Subcommand command = program.add_client_command("audit", "Print the audit trail, newest first");
  auto& audit = command.variable<AuditOptions>();
  command.option("-u,--user", audit.actor, "Only what this user did").value_name("NAME");
  command.option("--action", audit.action, "Only actions that begin with this, such as login or share");
  command.option("-n,--limit", audit.limit, "How many entries; 100 unless given").between(1, 10000);
  command.option("--before", audit.before_id, "Only entries older than the one with this ID")
      .value_name("ID");
  command.flag("--csv", audit.csv, "Print CSV");
  command.on_run([&](const ClientOptions& options) { show_audit(options, audit); });
}

}  // namespace tbhub::cli
