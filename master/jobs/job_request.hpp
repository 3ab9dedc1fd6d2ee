#pragma once

#include "common/base/setting.hpp"
#include "master/core/model/job.hpp"
#include "master/core/model/policy.hpp"

/// Reads what a user asks of a job. Every function here throws an `Error` that names the field at fault.
namespace tbhub::master {

struct JobRequest {
  /// The spec still lacks its experiment, its trial and its places.
  JobSpec spec;
  std::string name;
  Strings labels;
  /// If set, this replaces the experiment's storage.
  std::string output;
  /// `output` is the job's own folder, and not the folder to create it in.
  bool is_output_exact = false;
  std::string logs;
};

/// Reads the body of `POST /api/v1/jobs`, except for its experiment and workspace.
JobRequest read_job_request(const Setting& body, const Policy& policy);

Strings read_arguments(const Setting& list);
Strings read_packages(const Setting& list);
std::string read_module(const Setting& setting);
/// Returns the given timeout, or else `fallback`. The operator's limit applies to both.
Duration read_timeout(const Setting& setting, Duration fallback, const Policy& policy);

}  // namespace tbhub::master
