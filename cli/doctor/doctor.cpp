#include "cli/doctor/doctor.hpp"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "cli/client/terminal.hpp"
#include "cli/doctor/checks.hpp"

namespace tbhub::cli {
namespace {

constexpr Duration kTolerableOffset = 2s;

std::string if_readable(const char* file) { return access(file, R_OK) == 0 ? file : ""; }

/// Returns whether the file could be read.
template <class Config>
bool with_config(Findings& findings, const std::string& subject, const std::string& file,
                 Config (*read)(const Setting&), void (*check)(Findings&, const Config&)) {
  if (file.empty()) return false;
  Config config;
  Strings ignored;
  const bool is_read = findings.check(
      subject, "Correct that, or name another file; docs/configuration.md has every key.", [&] {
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

}  // namespace

void Findings::add(Finding finding) {
  if (!as_json_) {
    print(fmt::format("{:<8} {}: {}", finding.result == "ok" ? "ok" : upper(finding.result), finding.subject,
                      finding.text));
    if (!finding.fix.empty()) print("         " + finding.fix);
  }
  all_.push_back(std::move(finding));
}

bool Findings::check(const std::string& subject, const std::string& fix,
                     const std::function<std::string()>& look) {
  try {
    add({"ok", subject, look()});
    return true;
  } catch (const std::exception& error) {
    add({"failed", subject, error.what(), fix});
    return false;
  }
}

void Findings::warn(const std::string& subject, const std::string& text, const std::string& fix) {
  add({"warning", subject, text, fix});
}

void Findings::check_clock(const std::string& whose, Duration offset) {
  const Duration size = std::chrono::abs(offset);
  if (size <= kTolerableOffset)
    return add({"ok", "clock of " + whose, "within " + format_duration(kTolerableOffset)});
  warn("clock of " + whose,
       fmt::format("{} {}", format_duration(std::chrono::round<std::chrono::seconds>(size)),
                   offset > 0s ? "ahead" : "behind"),
       "Run NTP on both machines, and restart tbhub there. Logs' times, links' expiry and stores' signatures "
       "depend on it.");
}

void Findings::finish() const {
  Json list = Json::array();
  for (const Finding& one : all_)
    list.push_back({{"result", one.result}, {"subject", one.subject}, {"text", one.text}, {"fix", one.fix}});
  if (as_json_) print_json({{"findings", list}});
  if (const auto failed = std::ranges::count(all_, "failed", &Finding::result); failed > 0)
    throw Error(Code::FailedPrecondition, "{} of {} checks failed", failed, all_.size());
}

void run_doctor(const ClientOptions& client, const DoctorOptions& options) {
  log::configure({.level = log::Level::Error});
  Findings findings(client.json);
  const bool is_named = !options.master_config.empty() || !options.agent_config.empty();
  const std::string master = is_named ? options.master_config : if_readable("/etc/tbhub/master.yaml");
  const std::string agent = is_named ? options.agent_config : if_readable("/etc/tbhub/agent.yaml");
  const bool is_on_master =
      with_config(findings, "master's config", master, master::read_config, check_master);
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

}  // namespace tbhub::cli
