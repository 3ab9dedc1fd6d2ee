// The command line. This is the only file that includes CLI11, which is slow to compile.

#include <CLI/CLI.hpp>

#include "cli/client/terminal.hpp"
#include "cli/commands/commands.hpp"
#include "common/base/version.hpp"

namespace tbhub::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "tbhub " + version());
    app_.require_subcommand(0, 1);
    app_.footer(
        "Commands find the master by --master, TBHUB_MASTER with TBHUB_TOKEN, a saved login, or a running\n"
        "`tbhub dev`. They exit with 0 on success, 1 on failure and 2 on bad usage.");
    add_client_options(app_);
    add_start();
    add_board_commands();
    add_login();
    add_services();
  }

  int run(Strings arguments) {
    if (const auto dashes = std::ranges::find(arguments, "--");
        dashes != arguments.end() && contains(arguments, "start")) {
      start_.tensorboard_args.assign(dashes + 1, arguments.end());
      arguments.erase(dashes, arguments.end());
    }
    const std::string first = arguments.empty() ? "" : arguments.front();
    try {
      std::ranges::reverse(arguments);
      app_.parse(arguments);
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() == 0) return app_.exit(error);
      say(usage_problem(error, first));
      return kBadUsage;
    }
    if (!app_.get_subcommands().empty()) return 0;
    say(app_.help());
    return kBadUsage;
  }

 private:
  std::string usage_problem(const CLI::ParseError& error, const std::string& first) {
    if (!app_.get_subcommands().empty()) {
      return fmt::format("tbhub: {}\nSee `tbhub {} --help`.", error.what(),
                         app_.get_subcommands().front()->get_name());
    }
    if (first.starts_with('-')) return fmt::format("tbhub: {}\nSee `tbhub --help`.", error.what());
    std::vector<std::string_view> names;
    for (const CLI::App* command : app_.get_subcommands({})) names.emplace_back(command->get_name());
    return fmt::format("tbhub: there is no command {}; did you mean '{}'?\nSee `tbhub --help`.", quote(first),
                       nearest(first, names));
  }

  void add_client_options(CLI::App& command) {
    command.add_option("-m,--master", client_.master, "The master's address")->type_name("URL");
    command.add_flag("--json", client_.json, "Print the API's object");
  }

  CLI::App& add_client_command(CLI::App& parent, const std::string& name, const std::string& summary,
                               std::function<void()> action) {
    CLI::App& command = *parent.add_subcommand(name, summary)->footer("")->callback(std::move(action));
    add_client_options(command);
    return command;
  }

  CLI::App& add_board_command(const std::string& name, const std::string& summary,
                              std::function<void()> action) {
    CLI::App& command = add_client_command(app_, name, summary, std::move(action));
    command.add_option("board", board_, "A board's name, its ID, or the beginning of its ID")->required();
    return command;
  }

  void add_link_options(CLI::App& command, bool waits) {
    if (waits)
      command.add_flag("-d,--no-wait", link_.no_wait,
                       "Print the link at once, without waiting for the board");
    command.add_flag("--no-browser", link_.no_browser, "Do not open a browser");
    command.add_flag("--login-link", link_.login_link,
                     "Print a link that logs in as you for 12 hours; keep it to yourself");
  }

  void add_start() {
    CLI::App& start =
        add_client_command(app_, "start", "Show log folders in a TensorBoard, and print its link", [this] {
          if (start_.sources.empty() && start_.logdirs.empty()) throw CLI::RequiredError("a log folder");
          start_board(client_, start_, link_);
        });
    start.add_option("source", start_.sources, "A folder of runs, or NAME=FOLDER")->type_name("PATH");
    start.add_option("--logdir", start_.logdirs, "The same, as TensorBoard spells it")
        ->type_name("PATH")
        ->allow_extra_args(false);
    start.add_flag("--new", start_.is_new, "Make another board, even if one shows this already");
    add_link_options(start, true);
    start.add_option("--description", start_.description, "What lists show in place of the paths");
    start
        .add_option("--idle-timeout", start_.idle_timeout,
                    "Sleep after this long without a request, such as 30m; 0 is never")
        ->type_name("TIME");
    start.add_option("--image", start_.image, "A container image that has TensorBoard")->type_name("IMAGE");
    start.add_option("--memory", start_.memory, "The memory limit, such as 8G")->type_name("SIZE");
    start.add_option("--pool", start_.pool, "The resource pool")->type_name("NAME");
    start.add_option("--agent", start_.agent, "Run on this agent only")->type_name("ID");
    start.add_option("--priority", start_.priority, "From 1 to 99; lower goes first in the queue")
        ->type_name("N");
    start.footer(
        "Flags after -- go to TensorBoard. The same command again returns the same board.\n\n"
        "Examples:\n"
        "  tbhub start runs/\n"
        "  tbhub start baseline=/srv/ml/a tuned=/srv/ml/b -- --samples_per_plugin=images=100");
  }

  void add_board_commands() {
    add_client_command(app_, "list", "List your boards", [this] { list_boards(client_, everyones_); })
        .alias("ls")
        ->add_flag("-a,--all", everyones_, "List every board that you may see");
    add_link_options(add_board_command("open", "Print a board's link, and open it in a browser",
                                       [this] { open_board(client_, board_, link_); }),
                     false);
    CLI::App& logs =
        add_board_command("logs", "Print a board's log", [this] { show_logs(client_, board_, log_); });
    logs.add_flag("-f,--follow", log_.follow, "Keep printing until the board ends or sleeps");
    logs.add_option("-n,--tail", log_.tail, "Begin this many lines before the end")
        ->check(CLI::PositiveNumber);
    add_board_command("config", "Print a board's config, with the defaults filled in",
                      [this] { show_config(client_, board_); });
    add_board_command("sources", "Tell what a board found in each of its folders",
                      [this] { show_sources(client_, board_); });
    add_client_command(app_, "kill", "End boards; they stay dead until restarted",
                       [this] { kill_boards(client_, boards_); })
        .add_option("board", boards_, "Names or IDs")
        ->required();
    add_link_options(add_board_command("restart", "Start a board again, at the same link",
                                       [this] { restart_board(client_, board_, link_); }),
                     true);
    add_client_command(app_, "delete", "End boards and forget them; the runs are not touched",
                       [this] { delete_boards(client_, boards_); })
        .add_option("board", boards_, "Names or IDs")
        ->required();
  }

  void add_login() {
    CLI::App& login = add_client_command(app_, "login", "Log in to a master, and use it from now on",
                                         [this] { log_in(client_, user_); });
    login.add_option("url", client_.master, "The master's address")->type_name("URL");
    login.add_option("-u,--user", user_, "The user's name; admin unless given")->type_name("NAME");
    login.footer("The password is asked for, or read from standard input.");
    app_.add_subcommand("logout", "End the saved login")->footer("")->callback([] { log_out(); });
  }

  void add_services() {
    CLI::App& dev =
        *app_.add_subcommand("dev", "Run a master, an agent and a database on this machine")->footer("");
    dev.callback([this] { run_dev(dev_); });
    dev.add_option("--state-dir", dev_.state_dir, "Where all is kept; ~/.local/state/tbhub/dev unless given")
        ->type_name("DIR");
    dev.add_option_function<int>(
           "--port", [this](int port) { dev_.port = port; },
           "The last run's, 8080 or any free port unless given")
        ->check(CLI::Range(0, 65535).description(""));
    dev.add_option("--config", dev_.config_file, "A master's config")->type_name("FILE");
    dev.add_option("--runtime", dev_.runtime, "How boards run; process unless given")
        ->check(CLI::IsMember({"docker", "process"}));
    dev.add_option("--python", dev_.python, "A Python that has TensorBoard, for the process runtime")
        ->type_name("PATH");

    CLI::App& master = *app_.add_subcommand("master", "Run a master")->footer("")->callback([this] {
      run_master(config_file_);
    });
    master.add_option("--config", config_file_, "Its YAML config")->type_name("FILE")->required();

    CLI::App& agent =
        *app_.add_subcommand("agent", "Run an agent, or manage the cluster's agents")->footer("");
    agent.add_option("--config", config_file_, "Run an agent with this YAML config")->type_name("FILE");
    agent.callback([this, &agent] {
      if (!agent.get_subcommands().empty()) return;
      if (config_file_.empty()) throw CLI::RequiredError("--config or a subcommand");
      run_agent(config_file_);
    });
    add_client_command(agent, "list", "List the agents", [this] { list_agents(client_); });
    add_client_command(agent, "forget", "Forget a stopped agent, so that its ID can enrol again",
                       [this] { forget_agent(client_, agent_); })
        .add_option("id", agent_, "The agent's ID")
        ->required();
  }

  CLI::App app_{"TensorBoards for a cluster: started on demand, stopped when idle, at links that last.",
                "tbhub"};
  ClientOptions client_;
  StartOptions start_;
  LinkOptions link_;
  LogOptions log_;
  DevOptions dev_;
  std::string board_;
  Strings boards_;
  std::string agent_;
  std::string user_ = "admin";
  std::string config_file_;
  bool everyones_ = false;
};

}  // namespace
}  // namespace tbhub::cli

int main(int count, char** arguments) {
  try {
    return tbhub::cli::CommandLine().run({arguments + 1, arguments + count});
  } catch (const std::exception& error) {
    tbhub::cli::say(std::string("tbhub: ") + error.what());
    return tbhub::cli::kFailed;
  }
}
