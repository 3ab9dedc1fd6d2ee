#pragma once

#include "cli/commands/jobs.hpp"

namespace tbhub::cli {

struct ProfileOptions {
  /// Those that the request takes as they are, by their key in it.
  std::map<std::string, std::string> plain;
  bool shapes = false;
  bool stacks = false;
  bool detach = false;
  // Any of these is done in place of a new capture.
  bool list = false;
  bool cancel = false;
  int download = 0;
};

/// Of all ranks, if none is named.
void profile_job(const ClientOptions& options, const std::string& reference, const ProfileOptions& profile,
                 const std::vector<int>& ranks);
/// `state` is `on`, `off`, or empty to print the measures.
void monitor_job(const ClientOptions& options, const std::string& reference, const std::string& state);

}  // namespace tbhub::cli
