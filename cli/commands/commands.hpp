#pragma once

#include <optional>

#include "cli/client/client.hpp"

/// One function for each subcommand. A failure is thrown.
namespace tbhub::cli {

/// How a board's link reaches the user.
struct LinkOptions {
  bool no_wait = false;
  bool no_browser = false;
  /// Print a link that logs in by itself.
  bool login_link = false;
};

/// What a board is to show.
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

  [[nodiscard]] bool empty() const {
    return sources.empty() && logdirs.empty() && experiment_ids.empty() && trial_ids.empty();
  }
};
Json sources_request(const SourceOptions& options);
/// Passes on the master's remarks about such a request.
void say_remarks(const Json& reply);

struct StartOptions : SourceOptions {
  std::string config_file;
  Strings config_pairs;
  Strings tensorboard_args;
  bool is_new = false;
  std::string workspace;
  std::string description;
  std::string idle_timeout;
  std::string max_runtime;
  std::string image;
  std::string memory;
  std::string pool;
  std::string agent;
  std::string priority;
};

struct LogOptions {
  bool follow = false;
  int tail = 0;
};

struct DevOptions {
  std::string state_dir;
  std::optional<int> port;
  std::string config_file;
  std::string runtime = "process";
  std::string python;
};

void run_master(const std::string& config_file, bool allows_plain_http);
void run_agent(const std::string& config_file);
void run_sidecar(bool only_prepare);
void run_dev(DevOptions options);

void start_board(const ClientOptions& options, const StartOptions& start, const LinkOptions& link);
void open_board(const ClientOptions& options, const std::string& board, const LinkOptions& link);
void restart_board(const ClientOptions& options, const std::string& board, const LinkOptions& link);
void kill_boards(const ClientOptions& options, const Strings& boards);
void kill_queued_boards(const ClientOptions& options);
void set_priority(const ClientOptions& options, const std::string& board, int priority);
void delete_boards(const ClientOptions& options, const Strings& boards);

void list_boards(const ClientOptions& options, bool everyones);
void show_logs(const ClientOptions& options, const std::string& board, const LogOptions& log);
void show_config(const ClientOptions& options, const std::string& board);
void show_sources(const ClientOptions& options, const std::string& board);
void add_sources(const ClientOptions& options, const std::string& board, const SourceOptions& sources);
void remove_sources(const ClientOptions& options, const std::string& board, const Strings& references);

void list_agents(const ClientOptions& options);
/// `action` is `enable`, `disable` or `drain`.
void switch_agent(const ClientOptions& options, const std::string& agent, const std::string& action);
void forget_agent(const ClientOptions& options, const std::string& agent);

}  // namespace tbhub::cli
