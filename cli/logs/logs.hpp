#pragma once

#include "cli/client/client.hpp"
#include "cli/syntax/syntax.hpp"

/// Reads the logs of boards, jobs and trials. Each of those folders declares its own `logs` command.
namespace tbhub::cli {

struct LogOptions {
  bool follow = false;
  int tail = 0;

  [[nodiscard]] std::string query() const;
};
/// Adds `--follow` and `--tail`. `until` says in the help when following ends.
const LogOptions& add_log_options(Subcommand& command, const std::string& until);

/// Passes on each line of a log until the log ends or `on_line` returns false.
void read_log(const Client& client, const std::string& path, const std::function<bool(const Json&)>& on_line);
/// Passes on each line of a task's log. If the master goes away, it retries and resumes after the last line.
void read_task_log_with_retries(const Client& client, const std::string& task_id, const std::string& query,
                                const std::function<void(const Json&)>& on_line);
/// Prints each line with its time, source and level, or else as JSON.
void print_log(const Client& client, const std::string& path, bool as_json);

}  // namespace tbhub::cli
