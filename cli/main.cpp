// The command line.

#include "agent/app/children.hpp"
#include "cli/client/terminal.hpp"
#include "cli/commands/commands.hpp"
#include "cli/commands/experiments.hpp"
#include "cli/doctor/doctor.hpp"
#include "cli/syntax.hpp"
#include "common/base/version.hpp"

namespace tbhub::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;

class CommandLine : Syntax {
 public:
  CommandLine(CLI::App& app, ClientOptions& client) : Syntax(app, client) {
    app_.set_version_flag("--version", "tbhub " + version());
    app_.require_subcommand(0, 1);
    app_.footer(
        "Commands find the master by --master, TBHUB_MASTER with TBHUB_TOKEN, a saved login, or a running\n"
        "`tbhub dev`. They exit with 0 on success, 1 on failure and 2 on bad usage.");
    add_client_options(app_);
    add_start();
    add_board_commands();
    jobs_ = add_job_commands(app_, client_, after_dashes_);
    add_experiment_commands();
    add_trial_commands();
    access_ = add_access_commands(app_, client_);
    add_services();
  }

  int run(Strings arguments) {
    if (describe_self(app_, arguments)) return 0;
    if (const auto dashes = std::ranges::find(arguments, "--");
        dashes != arguments.end() && (contains(arguments, "start") || contains(arguments, "run"))) {
      after_dashes_.assign(dashes + 1, arguments.end());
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
      const CLI::App& outer = *app_.get_subcommands().front();
      std::string command = outer.get_name();
      if (command == "job" && !outer.get_subcommands().empty())
        command += " " + outer.get_subcommands().front()->get_name();
      const bool has_extras = dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr;
      std::string hint;
      if (has_extras && command == "start") hint = "TensorBoard's own flags go after --. ";
      if (has_extras && command == "job run") hint = "The job's command goes after --. ";
      return fmt::format("tbhub: {}\n{}See `tbhub {} --help`.", error.what(), hint, command);
    }
    if (first.starts_with('-')) return fmt::format("tbhub: {}\nSee `tbhub --help`.", error.what());
    std::vector<std::string_view> names;
    for (const CLI::App* command : app_.get_subcommands({})) names.emplace_back(command->get_name());
    return fmt::format("tbhub: there is no command {}; did you mean '{}'?\nSee `tbhub --help`.", quote(first),
                       nearest(first, names));
  }

  CLI::App& add_board_command(const std::string& name, const std::string& summary,
                              std::function<void()> action) {
    CLI::App& command = add_client_command(app_, name, summary, std::move(action));
    command.add_option("board", board_, kBoardHelp)->required();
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

  void require_sources() const {
    if (start_.empty()) throw CLI::RequiredError("a log folder, an experiment or a trial");
  }

  void add_source_options(CLI::App& command) {
    command.add_option(
        "source", start_.sources,
        "A folder of runs, a store's URI, a quoted glob, NAME= one of those, or an experiment's ID");
    command.add_option("--logdir", start_.logdirs, "A folder, as TensorBoard spells it")
        ->type_name("PATH")
        ->allow_extra_args(false);
    command.add_option("-e,--experiment", start_.experiment_ids, "An experiment, with its later trials too")
        ->type_name("ID")
        ->delimiter(',')
        ->allow_extra_args(false);
    command.add_option("-t,--trial,--trial-ids", start_.trial_ids, "Trials, of any experiments")
        ->type_name("ID")
        ->delimiter(',');
    CLI::Option* top = command.add_option("--top", start_.top, "Only each experiment's N best trials")
                           ->type_name("N")
                           ->check(CLI::Range(1, 10000).description(""));
    command.add_option("--by", start_.top_metric, "The metric for --top; the searcher's unless given")
        ->type_name("METRIC")
        ->needs(top);
    command
        .add_flag_callback(
            "--lowest", [this] { start_.smaller_is_better = true; }, "The lowest values are the best")
        ->needs(top);
    command.add_flag_callback(
               "--highest", [this] { start_.smaller_is_better = false; }, "The highest are")
        ->needs(top)
        ->excludes("--lowest");
    command.add_option("--include", start_.include, "Only runs that match; may be repeated")
        ->type_name("PATTERN")
        ->allow_extra_args(false);
    command.add_option("--exclude", start_.exclude, "No runs that match; may be repeated")
        ->type_name("PATTERN")
        ->allow_extra_args(false);
  }

  void add_kill_command() {
    CLI::App& kill = add_client_command(app_, "kill", "End boards; they stay dead until restarted", [this] {
      if (boards_.empty() && !only_queued_) throw CLI::RequiredError("board or --queued");
      only_queued_ ? kill_queued_boards(client_) : kill_boards(client_, boards_);
    });
    kill.add_option("board", boards_, "Names or IDs")
        ->excludes(kill.add_flag("--queued", only_queued_, "End all of your boards that are queued"));
  }

  void add_source_commands() {
    CLI::App& group =
        *app_.add_subcommand("sources", "Tell what a board found in each source, or change them")->footer("");
    add_client_options(group);
    group.add_option("board", board_, kBoardHelp);
    group.callback([this, &group] {
      if (!group.get_subcommands().empty()) return;
      if (board_.empty()) throw CLI::RequiredError("board");
      show_sources(client_, board_);
    });
    CLI::App& add =
        add_client_command(group, "add", "Add sources to a board, or give one other patterns", [this] {
          require_sources();
          add_sources(client_, board_, start_);
        });
    add.add_option("board", board_, kBoardHelp)->required();
    add_source_options(add);
    CLI::App& remove =
        add_client_command(group, "remove", "Take sources off a board; the logs are not touched",
                           [this] { remove_sources(client_, board_, start_.sources); });
    remove.add_option("board", board_, kBoardHelp)->required();
    remove.add_option("source", start_.sources, "Its name, its path or URI, or an experiment's ID")
        ->required();
  }

  void add_start() {
    CLI::App& start = add_client_command(
        app_, "start", "Show folders, experiments or trials in a TensorBoard, and print its link", [this] {
          require_sources();
          start_.tensorboard_args = after_dashes_;
          start_board(client_, start_, link_);
        });
    add_source_options(start);
    start.add_option("--config-file", start_.config_file, "A board's config, in YAML")->type_name("FILE");
    start.add_option("--config", start_.config_pairs, "One key of it, such as resources.memory=8G")
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false);
    start.add_flag("--new", start_.is_new, "Make another board, even if one shows this already");
    start.add_option("-w,--workspace", start_.workspace, "Let this workspace's members see it")
        ->type_name("NAME");
    add_link_options(start, true);
    start.add_option("--description", start_.description, "What lists show in place of the paths");
    start
        .add_option("--idle-timeout", start_.idle_timeout,
                    "Sleep after this long without a request, such as 30m; 0 is never")
        ->type_name("TIME");
    start.add_option("--max-runtime", start_.max_runtime, "End it once it has run this long, sleep aside")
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
        "  tbhub start 's3://logs/sweep-*' --exclude eval\n"
        "  tbhub start 7 --top 5 --by loss\n"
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
    add_source_commands();
    add_kill_command();
    add_link_options(add_board_command("restart", "Start a board again, at the same link",
                                       [this] { restart_board(client_, board_, link_); }),
                     true);
    add_board_command("set-priority", "Change a board's place in the queue",
                      [this] { set_priority(client_, board_, priority_); })
        .add_option("priority", priority_, "From 1 to 99; lower goes first")
        ->required();
    add_client_command(app_, "delete", "End boards and forget them; the runs are not touched",
                       [this] { delete_boards(client_, boards_); })
        .add_option("board", boards_, "Names or IDs")
        ->required();
  }

  CLI::App& add_id_command(CLI::App& group, const std::string& name, const std::string& summary,
                           const std::string& noun, std::function<void()> action) {
    CLI::App& command = add_client_command(group, name, summary, std::move(action));
    command.add_option(noun, id_, "The " + noun + "'s ID")->required();
    return command;
  }

  void add_experiment_commands() {
    CLI::App& group = add_group("experiment", "Register and list experiments");
    CLI::App& create =
        add_client_command(group, "create", "Register an experiment, and print its ID", [this] {
          if (experiment_.name.empty() && experiment_.config_file.empty())
            throw CLI::RequiredError("a name or --config-file");
          create_experiment(client_, experiment_);
        });
    create.add_option("name", experiment_.name, "Its name");
    create
        .add_option("--storage", experiment_.storage,
                    "The folder or URI under which its trials write event files")
        ->type_name("PATH");
    create.add_option("-w,--workspace", experiment_.workspace, "Let this workspace's members see it")
        ->type_name("NAME");
    create.add_option("--description", experiment_.description, "What it is about");
    create.add_option("--label", experiment_.labels, "A label; may be repeated")->allow_extra_args(false);
    create.add_option("--config-file", experiment_.config_file, "Determined's experiment config")
        ->type_name("FILE");
    add_client_command(group, "list", "List your experiments", [this] {
      list_experiments(client_, everyones_);
    }).add_flag("-a,--all", everyones_, "List every experiment that you may see");
    add_id_command(group, "config", "Print an experiment's config", "experiment",
                   [this] { show_experiment(client_, id_); });
    add_id_command(group, "delete-tb-files", "Delete the event files in an experiment's storage",
                   "experiment", [this] { delete_event_files(client_, id_, confirmed_); })
        .add_flag("-y,--yes", confirmed_, "Do not ask");
  }

  void add_trial_commands() {
    CLI::App& group = add_group("trial", "Register trials and report their metrics");
    CLI::App& create = add_id_command(group, "create", "Add a trial to an experiment, and print its ID",
                                      "experiment", [this] { create_trial(client_, id_, trial_); });
    create.add_option("--name", trial_.name, "What its run is called, after its ID");
    create.add_option("--logs", trial_.logs, "A folder of event files outside the experiment's storage")
        ->type_name("PATH");
    create.add_option("--hparam", trial_.hparams, "A hyperparameter; may be repeated")
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false);
    create.add_option("--label", trial_.labels, "A label; may be repeated")->allow_extra_args(false);
    create.add_option("--state", trial_.state, "Running unless given, or completed with --logs");
    add_id_command(group, "list", "List an experiment's trials", "experiment",
                   [this] { list_trials(client_, id_); });
    CLI::App& report = add_id_command(group, "report", "Report metrics for one step", "trial",
                                      [this] { report_metrics(client_, id_, report_); });
    report.add_option("metric", report_.values, "Such as loss=0.25")->type_name("NAME=NUMBER")->required();
    report.add_option("--step", report_.step, "How many batches are done")->required();
    report.add_flag("--validation", report_.validation, "They are validation metrics");
    add_id_command(group, "set-state", "Say how a trial stands", "trial",
                   [this] { set_trial_state(client_, id_, trial_.state); })
        .add_option("state", trial_.state, "running, completed, error or canceled")
        ->required();
    add_id_command(group, "logs", "Print what a detached script printed", "trial",
                   [this] { show_trial_logs(client_, id_); });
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
    dev.add_option("--runtime", dev_.runtime, "How boards and jobs run; process unless given")
        ->check(CLI::IsMember({"docker", "process"}));
    dev.add_option("--python", dev_.python, "A Python that has TensorBoard, for the process runtime")
        ->type_name("PATH");

    CLI::App& master = *app_.add_subcommand("master", "Run a master")->footer("")->callback([this] {
      run_master(config_file_, allows_plain_http_);
    });
    master.add_option("--config", config_file_, "Its YAML config")->type_name("FILE")->required();
    master.add_flag("--allow-plain-http", allows_plain_http_, "Let other machines log in without TLS");

    CLI::App& doctor =
        add_client_command(app_, "doctor", "Check an installation, and say how to fix what is wrong",
                           [this] { run_doctor(client_, doctor_); });
    doctor.add_option("--master-config", doctor_.master_config, "/etc/tbhub/master.yaml unless given")
        ->type_name("FILE");
    doctor.add_option("--agent-config", doctor_.agent_config, "/etc/tbhub/agent.yaml unless given")
        ->type_name("FILE");
    CLI::App& sidecar = *app_.add_subcommand("sidecar")->group("");
    sidecar.add_flag("--prepare");
    sidecar.callback([&sidecar] { run_sidecar(sidecar.count("--prepare") > 0); });

    CLI::App& agent =
        *app_.add_subcommand("agent", "Run an agent, or manage the cluster's agents")->footer("");
    agent.add_option("--config", config_file_, "Run an agent with this YAML config")->type_name("FILE");
    agent.callback([this, &agent] {
      if (!agent.get_subcommands().empty()) return;
      if (config_file_.empty()) throw CLI::RequiredError("--config or a subcommand");
      run_agent(config_file_);
    });
    add_client_command(agent, "list", "List the agents", [this] { list_agents(client_); });
    const std::map<std::string, std::string> switches{
        {"enable", "Let an agent take boards and jobs again"},
        {"disable", "Give an agent no new boards, and put those that it has to sleep"},
        {"drain", "Give an agent no new boards, and move those that it has to other agents"}};
    for (const auto& [action, summary] : switches) {
      add_client_command(agent, action, summary,
                         [this, name = action] { switch_agent(client_, agent_, name); })
          .add_option("id", agent_, "The agent's ID")
          ->required();
    }
    add_client_command(agent, "forget", "Forget a stopped agent, so that its ID can enrol again",
                       [this] { forget_agent(client_, agent_); })
        .add_option("id", agent_, "The agent's ID")
        ->required();
  }

  Strings after_dashes_;
  std::shared_ptr<void> access_;
  std::shared_ptr<void> jobs_;
  StartOptions start_;
  LinkOptions link_;
  LogOptions log_;
  DevOptions dev_;
  DoctorOptions doctor_;
  ExperimentOptions experiment_;
  TrialOptions trial_;
  ReportOptions report_;
  int id_ = 0;
  int priority_ = 0;
  bool confirmed_ = false;
  std::string board_;
  Strings boards_;
  bool only_queued_ = false;
  std::string agent_;
  std::string config_file_;
  bool allows_plain_http_ = false;
  bool everyones_ = false;
};

}  // namespace
}  // namespace tbhub::cli

int main(int count, char** arguments) {
  try {
    if (count == 2) tbhub::agent::run_if_child(arguments[1]);
    CLI::App app("TensorBoards for a cluster: started on demand, stopped when idle, at links that last.",
                 "tbhub");
    tbhub::cli::ClientOptions client;
    return tbhub::cli::CommandLine(app, client).run({arguments + 1, arguments + count});
  } catch (const std::exception& error) {
    tbhub::cli::say(std::string("tbhub: ") + error.what());
    return tbhub::cli::kFailed;
  }
}
