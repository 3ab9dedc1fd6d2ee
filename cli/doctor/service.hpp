#pragma once

#include "cli/doctor/findings.hpp"
#include "common/base/files.hpp"

/// What differs between the doctor's own process and the packaged services.
namespace tbhub::cli {

constexpr const char* kPackagedMasterConfig = "/etc/tbhub/master.yaml";
constexpr const char* kPackagedAgentConfig = "/etc/tbhub/agent.yaml";

/// Sets the variables that systemd gives the service with this config, since they may hold its secrets. Call
/// it before any thread starts.
void load_service_variables(const Path& config_file);

/// Checks that the master's service can read each file that its config names. Only root can tell.
void check_masters_files(Findings& findings, const Path& config_file);

}  // namespace tbhub::cli
