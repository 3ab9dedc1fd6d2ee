#pragma once

#include "cli/client/client.hpp"
#include "cli/syntax/syntax.hpp"

/// What the commands for jobs share.
namespace tbhub::cli {

constexpr const char* kJobHelp = "A job's name, its ID, or the beginning of its ID";
constexpr std::size_t kShortIdLength = 8;

/// Adds `--ranks`. An empty list means all ranks.
const std::vector<int>& add_ranks_option(Subcommand& command);

/// Returns the job with this ID, name or beginning of an ID.
Json find_job(const Client& client, const std::string& reference);
/// Returns why the job waits, or else how it ended.
std::string outcome_of(const Json& job);
/// Prints what the job printed to standard output, and the master's lines to standard error. A caller that
/// reports the job's failure itself passes false for `with_errors`.
void print_job_log(const Client& client, const ClientOptions& options, const Json& job,
                   const std::string& query, bool with_errors);

}  // namespace tbhub::cli
