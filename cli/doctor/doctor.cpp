// tbhub doctor.

#include <unistd.h>

#include "cli/doctor/checks.hpp"
#include "cli/doctor/commands.hpp"
#include "cli/doctor/service.hpp"

namespace tbhub::cli {
namespace {

struct DoctorOptions {
  std::string master_config;
  std::string agent_config;
};

std::string if_readable(const char* file) { return access(file, R_OK) == 0 ? file : ""; }

/// Returns whether the file could be read.
template <class Config>
bool with_config(Findings& findings, const std::string& subject, const std::string& file,
                 Config (*read)(const Setting&), void (*check)(Findings&, const Config&)) {
  if (file.empty()) return false;
  Config config;
  Strings ignored;
  const bool is_read = findings.check(
      subject, "Correct that, or name another file; docs/reference/configuration.md has every key.", [&] {
        const Setting document = Setting::from_yaml_file(file);
        config = read(document);
        ignored = document.ignored();
        return file;
      });
  if (!ignored.empty())
    findings.warn(subject, "these keys have no effect: " + join(ignored, ", "), "Remove them.");
  if (is_read) check(findings, config);
  return is_read;
}

/// Changes nothing. Throws at the end if a check has failed.
void run_doctor(const ClientOptions& client, const DoctorOptions& options) {
  log::configure({.level = log::Level::Error});
  Findings findings(client.json);
  const bool is_named = !options.master_config.empty() || !options.agent_config.empty();
  const std::string master = is_named ? options.master_config : if_readable(kPackagedMasterConfig);
  const std::string agent = is_named ? options.agent_config : if_readable(kPackagedAgentConfig);
  for (const std::string& config : {master, agent}) load_service_variables(config);
  const bool is_on_master =
      with_config(findings, "master's config", master, master::read_config, check_master);
  if (is_on_master) check_masters_files(findings, master);
  with_config(findings, "agent's config", agent, agent::read_config, check_agent);
  std::optional<Client> api;
  try {
    api.emplace(client);
  } catch (const Error& error) {
    if (master.empty() && agent.empty())
      throw Error(error.code(), "{}; or give --master-config or --agent-config", error.what());
    findings.warn("agents", fmt::format("not checked: {}", error.what()),
                  "Log in with `tbhub login`, and run this again.");
  }
  if (api) check_cluster(findings, *api, is_on_master);
  findings.finish();
}

}  // namespace

void add_doctor(Subcommand& program) {
  Subcommand command =
      program.add_client_command("doctor", "Check an installation, and say how to fix what is wrong");
  auto& doctor = command.variable<DoctorOptions>();
  command.option("--master-config", doctor.master_config, "/etc/tbhub/master.yaml unless given")
      .value_name("FILE");
  command.option("--agent-config", doctor.agent_config, "/etc/tbhub/agent.yaml unless given")
      .value_name("FILE");
  command.on_run([&](const ClientOptions& options) { run_doctor(options, doctor); });
}

}  // namespace tbhub::cli
