#include <nlohmann/json.hpp>

#include "cli/client/terminal.hpp"
#include "cli/commands/commands.hpp"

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

}  // namespace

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

void switch_agent(const ClientOptions& options, const std::string& agent, const std::string& action) {
  const bool drain = action == "drain";
  const Json reply = Client(options).post(
      fmt::format("/agents/{}/{}", http::percent_encode(agent), drain ? "disable" : action),
      {{"drain", drain}});
  options.json ? print_json(reply)
               : print(fmt::format("Agent {} is {}", agent, drain ? "draining" : action + "d"));
}

void forget_agent(const ClientOptions& options, const std::string& agent) {
  const Json reply = Client(options).remove("/agents/" + http::percent_encode(agent));
  options.json ? print_json(reply) : print("Forgot " + agent);
}

}  // namespace tbhub::cli
