#include "cli/commands/profiling.hpp"
#include "cli/syntax.hpp"

namespace tbhub::cli {
namespace {

constexpr const char* kJobHelp = "A job's name, its ID, or the beginning of its ID";

class JobSyntax : Syntax {
 public:
  JobSyntax(CLI::App& app, ClientOptions& client, const Strings& after_dashes) : Syntax(app, client) {
    CLI::App& group = add_group("job", "Run training jobs, whose curves appear in their experiment's board");
    add_run(group, after_dashes);
    CLI::App& list = *add_client_command(group, "list", "List your jobs", [this] {
                        list_jobs(client_, filter_);
                      }).alias("ls");
    list.add_flag("-a,--all", filter_.everyones, "List every job that you may see");
    list.add_option("-e,--experiment", filter_.experiment_id, "List an experiment's jobs")->type_name("ID");
    add_job_command(group, "show", "Print all that is known of a job",
                    [this] { show_job(client_, reference_); });
    CLI::App& logs = add_job_command(group, "logs", "Print a job's log",
                                     [this] { show_job_logs(client_, reference_, log_, ranks_); });
    logs.add_flag("-f,--follow", log_.follow, "Keep printing until the job ends");
    logs.add_option("-n,--tail", log_.tail, "Begin this many lines before the end")
        ->check(CLI::PositiveNumber);
    add_ranks(logs);
    add_client_command(group, "cancel", "End jobs; what they have written is kept",
                       [this] { cancel_jobs(client_, references_); })
        .add_option("job", references_, "Names or IDs")
        ->required();
    add_client_command(group, "delete", "Forget ended jobs and their logs; their curves are kept",
                       [this] { delete_jobs(client_, references_); })
        .add_option("job", references_, "Names or IDs")
        ->required();
    add_profile();
    add_job_command(app_, "monitor", "Measure the step time, CPU, memory and I/O of a job's ranks",
                    [this] { monitor_job(client_, reference_, state_); })
        .add_option("state", state_, "Without it, print the latest measures")
        ->transform(CLI::IsMember({"on", "off"}, CLI::ignore_case));
  }

 private:
  void add_profile() {
    CLI::App& command = add_job_command(app_, "profile", "Trace the next steps of a running job",
                                        [this] { profile_job(client_, reference_, profile_, ranks_); });
    const auto one = [&](const char* flag, const char* key, const char* type, const char* help) {
      return command.add_option(flag, profile_.plain[key], help)->type_name(type);
    };
    one("--steps", "steps", "N", "How many steps; 5 unless given");
    one("--duration", "duration", "TIME", "Or for how long, such as 2s");
    one("--start-step", "startStep", "N", "Begin once this many steps are done");
    add_ranks(command);
    command.add_flag("--shapes", profile_.shapes, "Record the shapes of operators' inputs");
    command.add_flag("--stacks", profile_.stacks, "Record Python's stacks");
    one("--timeout", "timeout", "TIME", "When to give up; 10m, or 6h with --start-step");
    command.add_flag("-d,--detach", profile_.detach, "Print the capture's number, and do not wait");
    CLI::App& others = *command.add_option_group("In place of a new capture")->require_option(0, 1);
    others.add_flag("--list", profile_.list, "List the job's captures");
    others.add_flag("--cancel", profile_.cancel, "Give up the one that is under way");
    others.add_option("--download", profile_.download, "Save this one's traces in the current folder")
        ->type_name("N")
        ->check(CLI::PositiveNumber);
  }

  CLI::App& add_job_command(CLI::App& parent, const std::string& name, const std::string& summary,
                            std::function<void()> action) {
    CLI::App& command = add_client_command(parent, name, summary, std::move(action));
    command.add_option("job", reference_, kJobHelp)->required();
    return command;
  }

  void add_ranks(CLI::App& command) {
    command.add_option("--ranks,--rank", ranks_, "Only these ranks, such as 0,2")
        ->type_name("N")
        ->delimiter(',')
        ->allow_extra_args(false);
  }

  void add_run(CLI::App& group, const Strings& after_dashes) {
    CLI::App& run = add_client_command(group, "run", "Submit a job, and print its log until it ends",
                                       [this, &after_dashes] {
                                         job_.command = after_dashes;
                                         if (job_.command.empty() && job_.plain["module"].empty())
                                           throw CLI::RequiredError("a command after --");
                                         run_job(client_, job_);
                                       });
    const auto one = [&run](const char* flag, std::string& value, const char* type, const char* help) {
      return run.add_option(flag, value, help)->type_name(type);
    };
    const auto many = [&run](const char* flag, Strings& values, const char* type, const std::string& help) {
      run.add_option(flag, values, help + "; may be repeated")->type_name(type)->allow_extra_args(false);
    };
    one("-e,--experiment", job_.experiment, "NAME", "The experiment that it joins or begins, or an ID")
        ->required();
    one("--name", job_.plain["name"], "NAME", "What its run is called, before its ID");
    many("-p,--param", job_.params, "KEY=VALUE", "A hyperparameter, which it finds in PAI_HPS_KEY");
    run.add_flag("-d,--detach", job_.detach, "Print its ID, and do not wait");
    one("--image", job_.plain["image"], "IMAGE", "A container image");
    many("--env", job_.environment, "NAME[=VALUE]", "A variable, with this shell's value unless given");
    one("--workdir", job_.work_dir, "PATH", "Where it runs; this folder, if the command names a file here");
    many("--mount", job_.mounts, "PATH", "A folder that it may read");
    one("--output", job_.output, "URI", "The folder or store for its files; the experiment's unless given");
    one("--logs", job_.logs, "URI", "Another place for its event files");
    one("--replicas", job_.plain["replicas"], "N", "How many ranks it has");
    one("--cpus", job_.plain["cpus"], "N", "The CPU limit of each rank");
    one("--memory", job_.plain["memory"], "SIZE", "The memory limit of each rank, such as 8G");
    one("--gpus", job_.plain["gpus"], "N", "The GPUs of each rank");
    one("--timeout", job_.plain["timeout"], "TIME", "End it once it has run this long, such as 2h");
    one("-w,--workspace", job_.plain["workspace"], "NAME", "The experiment's workspace");
    many("--label", job_.labels, "TEXT", "A label");
    many("--package", job_.packages, "URI", "A Python package to install first");
    one("--module", job_.plain["module"], "NAME", "The Python module to run; its arguments go after --");
    one("--service-account", job_.plain["serviceAccount"], "NAME",
        "The identity whose storage credentials it uses");
    one("--pool", job_.plain["resourcePool"], "NAME", "The resource pool");
    one("--agent", job_.plain["agent"], "ID", "Run on this agent only");
    one("--priority", job_.plain["priority"], "N", "From 1 to 99; lower goes first in the queue");
    run.footer(
        "The command goes after --. What it writes to /tmp/tensorboard shows in the experiment's board.\n\n"
        "Examples:\n"
        "  tbhub job run -e mnist -p lr=0.1 -- python3 train.py\n"
        "  tbhub job run -e bert --output s3://ml/bert --image trainer --replicas 4 --gpus 1 -d -- ./train");
  }

  JobOptions job_;
  ProfileOptions profile_;
  std::string state_;
  JobFilter filter_;
  LogOptions log_;
  std::string reference_;
  Strings references_;
  std::vector<int> ranks_;
};

}  // namespace

std::shared_ptr<void> add_job_commands(CLI::App& app, ClientOptions& client, const Strings& after_dashes) {
  return std::make_shared<JobSyntax>(app, client, after_dashes);
}

}  // namespace tbhub::cli
