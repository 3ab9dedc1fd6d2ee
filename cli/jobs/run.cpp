// tbhub job run.

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "cli/client/arguments.hpp"
#include "cli/client/terminal.hpp"
#include "cli/jobs/commands.hpp"
#include "cli/jobs/job.hpp"
#include "common/base/process.hpp"

namespace tbhub::cli {
namespace {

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
  /// The values of options that go into the request unchanged, by their key in it.
  std::map<std::string, std::string> fields;
  bool detach = false;
};

/// Whether the command names a file in the current folder, as in `python3 train.py` or `python3 -m trainer`.
bool names_local_file(const Strings& command) {
  std::error_code error;
  for (std::size_t i = 0; i < command.size(); ++i) {
    const std::string& word = command[i];
    if (word.empty() || word.starts_with('/')) continue;
    const bool is_module = i > 0 && command[i - 1] == "-m";
    const std::string top = word.substr(0, word.find('.'));
    if (is_module ? exists(Path(top), error) || exists(Path(top + ".py"), error)
                  : is_regular_file(Path(word), error))
      return true;
  }
  return false;
}

Json request_for(const JobOptions& job) {
  Json request{{"command", job.command}, {"labels", job.labels}, {"params", Json::object()}};
  const bool is_id = job.experiment.find_first_not_of("0123456789") == std::string::npos;
  request[is_id && !job.experiment.empty() ? "experimentId" : "experiment"] = job.experiment;
  apply_pairs(request["params"], job.params, "--param");
  for (const auto& [key, value] : job.fields) {
    if (!value.empty()) request[key] = value;
  }
  const std::string work_dir = job.work_dir.empty() && names_local_file(job.command) ? "." : job.work_dir;
  for (const auto& [key, uri] :
       {std::pair("output", job.output), {"logs", job.logs}, {"workDir", work_dir}}) {
    if (!uri.empty()) request[key] = absolute_uri(uri);
  }
  for (const std::string& path : job.mounts) request["mounts"].push_back(absolute_uri(path));
  for (const std::string& uri : job.packages) request["packages"].push_back(absolute_uri(uri));
  for (const std::string& variable : job.environment)
    request["environment"].push_back(contains(variable, '=') ? variable
                                                             : variable + "=" + environment(variable));
  return request;
}

/// Under `tbhub dev`, a job that runs as a plain process gets the Python environment that is active in this
/// shell. Anywhere else it cannot, and the user is told.
void carry_python_environment(const Client& client, JobOptions& job) {
  const char* variable = environment("VIRTUAL_ENV").empty() ? "CONDA_PREFIX" : "VIRTUAL_ENV";
  const std::string folder = environment(variable);
  const auto sets_path = [](const std::string& one) { return one == "PATH" || one.starts_with("PATH="); };
  if (folder.empty() || std::ranges::any_of(job.environment, sets_path)) return;
  const auto runs_processes = [](const Json& agent) { return agent.at("runtime") == "process"; };
  if (client.is_own_dev() && std::ranges::all_of(client.get("/agents").at("agents"), runs_processes)) {
    job.environment.insert(job.environment.begin(), {"PATH", variable});
    // Root's jobs run as nobody, who reaches into a closed folder only through a mount. The interpreter
    // itself may lie outside the environment.
    std::error_code error;
    const Path interpreter = std::filesystem::canonical(folder + "/bin/python3", error);
    for (const std::string& prefix : {folder, interpreter.parent_path().parent_path().string()}) {
      if (geteuid() == 0 && !prefix.empty() && prefix != "/usr" && !contains(job.mounts, prefix))
        job.mounts.push_back(prefix);
    }
    say(fmt::format("The job uses your Python environment, {}.", folder));
  } else if (job.fields["image"].empty() && !job.command.empty() && !contains(job.command.front(), '/') &&
             exists_here(folder + "/bin/" + job.command.front())) {
    say(fmt::format(
        "Note: the job runs in its agent's default image or Python, so it cannot use the packages in {}. "
        "Give an --image that has them.",
        folder));
  }
}

void run_job(const ClientOptions& options, JobOptions job) {
  const Client client(options);
  carry_python_environment(client, job);
  Json reply = client.post_once("/jobs", request_for(job));
  const Json made = reply.at("job");
  const std::string id = made.at("id");
  say(fmt::format("Job {} ({}) in experiment {} ({})\nIts curves: {}", text_of(made.at("name")),
                  id.substr(0, kShortIdLength), text_of(made.at("experimentName")),
                  made.at("experimentId").get<int>(), text_of(made.at("tensorboardUrl"))));
  if (job.detach) return options.json ? print_json(reply) : print(id);
  say("Ctrl-C leaves it running; `tbhub job cancel` ends it.");
  print_job_log(client, options, made, "follow=true", false);
  const Json ended = find_job(client, id);
  if (ended.at("state") != "STATE_SUCCEEDED")
    throw Error(Code::FailedPrecondition, "{} did not succeed: {}", text_of(ended.at("name")),
                outcome_of(ended));
}

}  // namespace

void add_job_run(Subcommand& group) {
  Subcommand command = group.add_client_command("run", "Submit a job, and print its log until it ends");
  auto& job = command.variable<JobOptions>();
  const Strings& words = command.words_after_dashes("the job's command goes after --");
  const auto one = [&](const char* names, std::string& value, const char* value_name, const char* help) {
    return command.option(names, value, help).value_name(value_name);
  };
  const auto many = [&](const char* names, Strings& values, const char* value_name, const std::string& help) {
    command.option(names, values, help + "; may be repeated").value_name(value_name).one_value_each();
  };
  one("-e,--experiment", job.experiment, "NAME", "The experiment that it joins or begins, or an ID")
      .required();
  one("--name", job.fields["name"], "NAME", "What its run is called, before its ID");
  many("-p,--param", job.params, "KEY=VALUE", "A hyperparameter, which it finds in TBHUB_PARAM_KEY");
  command.flag("-d,--detach", job.detach, "Print its ID, and do not wait");
  one("--image", job.fields["image"], "IMAGE", "A container image");
  many("--env", job.environment, "NAME[=VALUE]", "A variable, with this shell's value unless given");
  one("--workdir", job.work_dir, "PATH", "Where it runs; this folder, if the command names a file here");
  many("--mount", job.mounts, "PATH", "A folder that it may read");
  one("--output", job.output, "URI", "The folder or store for its files; the experiment's unless given");
  one("--logs", job.logs, "URI", "Another place for its event files");
  one("--replicas", job.fields["replicas"], "N", "How many ranks it has");
  one("--cpus", job.fields["cpus"], "N", "The CPU limit of each rank");
  one("--memory", job.fields["memory"], "SIZE", "The memory limit of each rank, such as 8G");
  one("--gpus", job.fields["gpus"], "N", "The GPUs of each rank");
  one("--timeout", job.fields["timeout"], "TIME", "End it once it has run this long, such as 2h");
  one("-w,--workspace", job.fields["workspace"], "NAME", "The experiment's workspace");
  many("--label", job.labels, "TEXT", "A label");
  many("--package", job.packages, "URI", "A Python package to install first");
  one("--module", job.fields["module"], "NAME", "The Python module to run; its arguments go after --");
  one("--service-account", job.fields["serviceAccount"], "NAME",
      "The identity whose storage credentials it uses");
  one("--pool", job.fields["resourcePool"], "NAME", "The resource pool");
  one("--agent", job.fields["agent"], "ID", "Run on this agent only");
  one("--priority", job.fields["priority"], "N", "From 1 to 99; lower goes first in the queue");
  command.footer(
      "The command goes after --. What it writes to /tmp/tensorboard shows in the experiment's board.\n\n"
      "Examples:\n"
      "  tbhub job run -e mnist -p lr=0.1 -- python3 train.py\n"
      "  tbhub job run -e bert --output s3://ml/bert --image trainer --replicas 4 --gpus 1 -d -- ./train");
  command.on_run([&](const ClientOptions& options) {
    job.command = words;
    if (job.command.empty() && job.fields["module"].empty()) throw_missing("a command after --");
    run_job(options, job);
  });
}

}  // namespace tbhub::cli
