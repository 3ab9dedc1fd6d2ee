#pragma once

#include "cli/client/client.hpp"
#include "cli/experiments/run_patterns.hpp"
#include "cli/syntax/syntax.hpp"

/// The options by which `start` and `sources add` say what a board is to show.
namespace tbhub::cli {

struct SourceOptions {
  Strings sources;
  Strings logdirs;
  Strings experiments;
  std::vector<int> trial_ids;
  int top = 0;
  std::string top_metric;
  std::optional<bool> smaller_is_better;
  RunPatterns patterns;
  bool allow_missing = false;
};
void add_source_options(Subcommand& command, SourceOptions& options);
/// Throws a usage error if the options name no source.
void require_sources(const SourceOptions& options);
/// Throws if a folder is missing and looks like a typo, unless the options allow that.
Json sources_request(const Client& client, const SourceOptions& options);
/// Prints the notes and warnings in the master's reply to such a request.
void say_remarks(const Json& reply);

}  // namespace tbhub::cli
