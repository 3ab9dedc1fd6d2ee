#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/client/terminal.hpp"
#include "cli/commands/access.hpp"

namespace tbhub::cli {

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
  rows.size() > 1 ? print_table(rows) : say("No entries.");
}

}  // namespace tbhub::cli
