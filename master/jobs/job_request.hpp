#pragma once

#include "common/base/setting.hpp"
#include "master/core/model/job.hpp"
#include "master/core/model/policy.hpp"

/// Reads what a user asks of a job. Every function here throws an `Error` that names the field at fault.
namespace tbhub::master {

struct JobRequest {
  /// Without its experiment, its trial and its places.
  JobSpec spec;
  std::string name;
  Strings labels;
  /// In place of the experiment's storage.
  std::string output;
  /// `output` is the job's very folder, not the one to make it in.
  bool is_output_exact = false;
  std::string logs;
};

/// From the body of `POST /api/v1/jobs`. Its experiment and workspace are left to the caller.
JobRequest read_job_request(const Setting& body, const Policy& policy);

Strings read_arguments(const Setting& list);
Strings read_packages(const Setting& list);
std::string read_module(const Setting& setting);
/// `usual` holds if none is given, and the operator's limit over both.
Duration read_timeout(const Setting& setting, Duration usual, const Policy& policy);

}  // namespace tbhub::master
