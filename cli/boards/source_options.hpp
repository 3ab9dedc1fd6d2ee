#pragma once

#include "cli/syntax/syntax.hpp"
#include "common/base/json.hpp"

/// The options by which `start` and `sources add` say what a board is to show.
namespace tbhub::cli {

struct SourceOptions {
  Strings sources;
  Strings logdirs;
  std::vector<int> experiment_ids;
  std::vector<int> trial_ids;
  int top = 0;
  std::string top_metric;
  std::optional<bool> smaller_is_better;
  Strings include;
  Strings exclude;
};
void add_source_options(Subcommand& command, SourceOptions& options);
/// Throws a usage error if the options name no source.
void require_sources(const SourceOptions& options);
Json sources_request(const SourceOptions& options);
/// Prints the notes and warnings in the master's reply to such a request.
void say_remarks(const Json& reply);

}  // namespace tbhub::cli
