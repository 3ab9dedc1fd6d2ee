#pragma once

#include "cli/client/client.hpp"

namespace tbhub::cli {

struct DoctorOptions {
  std::string master_config;
  std::string agent_config;
};

/// Changes nothing. Throws at the end if a check has failed.
void run_doctor(const ClientOptions& client, const DoctorOptions& options);

}  // namespace tbhub::cli
