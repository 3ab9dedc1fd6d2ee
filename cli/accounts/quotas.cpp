// tbhub quota.

#include <nlohmann/json.hpp>

#include "cli/accounts/commands.hpp"
#include "cli/accounts/lookup.hpp"
#include "cli/client/terminal.hpp"

namespace tbhub::cli {
namespace {

struct QuotaOptions {
  std::string user;
  std::string workspace;
  std::string boards;
  std::string memory;
};

std::string use_of(const Json& quota, const char* what, std::string (*format)(std::int64_t)) {
  const Json& limit = quota.at("limit").at(what);
  return format(quota.at("used").at(what)) + (limit.is_null() ? "" : " of " + format(limit));
}

void list_quotas(const ClientOptions& options) {
  const Json reply = Client(options).get("/quotas");
  if (options.json) return print_json(reply);
  std::vector<Strings> rows{{"KIND", "NAME", "LIVE BOARDS", "MEMORY"}};
  for (const Json& quota : reply.at("quotas")) {
    rows.push_back({quota.at("kind"), quota.at("name"),
                    use_of(quota, "boards", [](std::int64_t count) { return std::to_string(count); }),
                    use_of(quota, "memory", format_size)});
  }
  print_table(rows);
}

void set_quota(const ClientOptions& options, const QuotaOptions& quota) {
  const Client client(options);
  Json limits = Json::object();
  if (!quota.boards.empty()) limits["boards"] = quota.boards;
  if (!quota.memory.empty()) limits["memory"] = quota.memory;
  const std::string path = quota.user.empty() ? workspace_path(client, quota.workspace)
                                              : fmt::format("/users/{}", find_user_id(client, quota.user));
  const Json reply = client.patch(path, {{"quota", limits}});
  options.json ? print_json(reply)
               : print(fmt::format("The quota of {}{}: boards {}, memory {}", quota.user, quota.workspace,
                                   quota.boards.empty() ? "as configured" : quota.boards,
                                   quota.memory.empty() ? "as configured"
                                                        : format_size(parse_size(quota.memory).value_or(0))));
}

void declare_set_quota(Subcommand& group) {
  Subcommand command =
      group.add_client_command("set", "Replace a quota; what is left out follows the master's config again");
  auto& quota = command.variable<QuotaOptions>();
  command.option("-u,--user", quota.user, "Of this user").value_name("NAME");
  command.option("-w,--workspace", quota.workspace, "Of this workspace")
      .value_name("NAME")
      .excludes("--user");
  command.option("--boards", quota.boards, "The most live boards").value_name("N");
  command.option("--memory", quota.memory, "The most that their memory limits add up to").value_name("SIZE");
  command.on_run([&](const ClientOptions& options) {
    if (quota.user.empty() && quota.workspace.empty()) throw_missing("--user or --workspace");
    set_quota(options, quota);
  });
}

}  // namespace

void add_quota_commands(Subcommand& program) {
  Subcommand group = program.add_client_command("quota", "Show quotas and their use, or set one");
  group.on_run(list_quotas);
  declare_set_quota(group);
}

}  // namespace tbhub::cli
