#pragma once

#include <map>

#include "cli/commands/commands.hpp"

namespace tbhub::cli {

/// How long a command that follows a job waits for a master that is away.
constexpr Duration kMasterPatience = 2min;

struct JobOptions {
  Strings command;
  std::string experiment;
  std::string output;
  std::string logs;
  std::string work_dir;
  Strings mounts;
  Strings packages;
  Strings params;
  Strings environment;
  Strings labels;
  /// Those that the request takes as they are, by their key in it.
  std::map<std::string, std::string> plain;
  bool detach = false;
};

struct JobFilter {
  bool everyones = false;
  int experiment_id = 0;
};

/// The job with this ID, name or beginning of an ID.
Json find_job(const Client& client, const std::string& reference);

void run_job(const ClientOptions& options, const JobOptions& job);
void list_jobs(const ClientOptions& options, const JobFilter& filter);
void show_job(const ClientOptions& options, const std::string& reference);
/// Of all ranks, if none is named.
void show_job_logs(const ClientOptions& options, const std::string& reference, const LogOptions& log,
                   const std::vector<int>& ranks);
void cancel_jobs(const ClientOptions& options, const Strings& references);
void delete_jobs(const ClientOptions& options, const Strings& references);

}  // namespace tbhub::cli
