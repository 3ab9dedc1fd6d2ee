// tbhub agent list, disable, drain, enable and forget.

#include <nlohmann/json.hpp>

#include "cli/client/client.hpp"
#include "cli/client/terminal.hpp"
#include "cli/cluster/commands.hpp"

namespace tbhub::cli {
namespace {

std::string agent_state(const Json& agent) {
  if (!agent.at("connected"))
    return agent.value("awaitsUpgrade", false) ? "awaiting upgrade" : "disconnected";
  if (agent.at("draining"))
    return agent.at("boards") == 0 && agent.at("jobs").at("ranks") == 0 ? "drained" : "draining";
  return agent.at("enabled") ? "connected" : "disabled";
}

std::string jobs_of(const Json& jobs) {
  if (jobs.at("cpus") == 0) return "none";
  const std::string gpus =
      jobs.at("gpus") == 0
          ? ""
          : fmt::format(", {} of {} GPUs", text_of(jobs.at("reservedGpus")), text_of(jobs.at("gpus")));
  return fmt::format("{} of {} CPUs{}{}", text_of(jobs.at("reservedCpus")), text_of(jobs.at("cpus")), gpus,
                     jobs.at("adminsOnly") ? " (admins)" : "");
}

void list_agents(const ClientOptions& options) {
  const Json reply = Client(options).get("/agents");
  if (options.json) return print_json(reply);
  std::vector<Strings> rows{{"ID", "STATE", "POOL", "RUNTIME", "BOARDS", "RESERVED", "JOBS", "ROOTS"}};
  for (const Json& agent : reply.at("agents")) {
    auto roots = agent.at("localRoots").get<Strings>();
    for (const Json& root : agent.at("sharedRoots")) roots.push_back(root.get<std::string>() + " (shared)");
    rows.push_back(
        {agent.at("id"), agent_state(agent), agent.at("resourcePools").at(0), agent.at("runtime"),
         fmt::format("{} of {}", agent.at("boards").get<int>(), agent.at("maxBoards").get<int>()),
         fmt::format("{} of {}", format_size(agent.at("reservedMemory")), format_size(agent.at("memory"))),
         jobs_of(agent.at("jobs")), join(roots, ", ")});
  }
  rows.size() > 1 ? print_table(rows) : say("No agents yet. Start one with `tbhub agent --config FILE`.");
}

void declare_list_agents(Subcommand& group) {
  Subcommand command = group.add_client_command("list", "List the agents");
  command.on_run(list_agents);
}

/// `action` is `enable`, `disable` or `drain`.
void switch_agent(const ClientOptions& options, const std::string& agent, const std::string& action) {
  const bool drain = action == "drain";
  const Json reply = Client(options).post(
      fmt::format("/agents/{}/{}", http::percent_encode(agent), drain ? "disable" : action),
      {{"drain", drain}});
  options.json ? print_json(reply)
               : print(fmt::format("Agent {} is {}", agent, drain ? "draining" : action + "d"));
}

void declare_disable_agent(Subcommand& group) {
  Subcommand command =
      group.add_client_command("disable", "Give an agent no new boards, and put those that it has to sleep");
  const auto& id = command.argument("id", "The agent's ID");
  command.on_run([&](const ClientOptions& options) { switch_agent(options, id, "disable"); });
}

void declare_drain_agent(Subcommand& group) {
  Subcommand command = group.add_client_command(
      "drain", "Give an agent no new boards, and move those that it has to other agents");
  const auto& id = command.argument("id", "The agent's ID");
  command.on_run([&](const ClientOptions& options) { switch_agent(options, id, "drain"); });
}

void declare_enable_agent(Subcommand& group) {
  Subcommand command = group.add_client_command("enable", "Let an agent take boards and jobs again");
  const auto& id = command.argument("id", "The agent's ID");
  command.on_run([&](const ClientOptions& options) { switch_agent(options, id, "enable"); });
}

void forget_agent(const ClientOptions& options, const std::string& agent) {
  const Json reply = Client(options).remove("/agents/" + http::percent_encode(agent));
  options.json ? print_json(reply) : print("Forgot " + agent);
}

void declare_forget_agent(Subcommand& group) {
  Subcommand command =
      group.add_client_command("forget", "Forget a stopped agent, so that its ID can enrol again");
  const auto& id = command.argument("id", "The agent's ID");
  command.on_run([&](const ClientOptions& options) { forget_agent(options, id); });
}

}  // namespace

void add_cluster_commands(Subcommand& group) {
  declare_list_agents(group);
  declare_disable_agent(group);
  declare_drain_agent(group);
  declare_enable_agent(group);
  declare_forget_agent(group);
}

}  // namespace tbhub::cli
