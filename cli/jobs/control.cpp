// tbhub job list, show, logs, cancel and delete.

#include <nlohmann/json.hpp>

#include "cli/client/terminal.hpp"
#include "cli/experiments/lookup.hpp"
#include "cli/jobs/commands.hpp"
#include "cli/jobs/job.hpp"
#include "cli/jobs/summary.hpp"
#include "cli/logs/logs.hpp"

namespace tbhub::cli {
namespace {

struct JobFilter {
  bool all_users = false;
  std::string experiment;
};

std::string note_of(const Json& job) {
  Strings notes{outcome_of(job), non_finite_text(job.at("nonFinite"))};
  std::erase(notes, "");
  return join(notes, "; ");
}

void list_jobs(const ClientOptions& options, const JobFilter& filter) {
  const Client client(options);
  const int experiment_id = filter.experiment.empty() ? 0 : find_experiment_id(client, filter.experiment);
  const std::string owner = client.owner_query(filter.all_users || experiment_id != 0);
  const Json reply =
      client.get(fmt::format("/jobs{}{}experimentId={}", owner, owner.empty() ? "?" : "&", experiment_id));
  if (options.json) return print_json(reply);
  std::vector<Strings> rows{
      {"ID", "NAME", "OWNER", "EXPERIMENT", "STATE", "RANKS", "SUBMITTED", "PARAMS", "NOTE"}};
  for (const Json& job : reply.at("jobs")) {
    rows.push_back({text_of(job.at("id")).substr(0, kShortIdLength), job.at("name"), owner_of(job),
                    job.at("experimentName"), plain_state(job), std::to_string(job.at("ranks").size()),
                    age_of(job.at("submitTime")), pairs_of(job.at("params")), note_of(job)});
  }
  rows.size() > 1 ? print_table(rows)
                  : say("No jobs yet. Start one with `tbhub job run --experiment NAME -- COMMAND`.");
}

void declare_list_jobs(Subcommand& group) {
  Subcommand command = group.add_client_command("list", "List your jobs");
  command.alias("ls");
  auto& filter = command.variable<JobFilter>();
  command.flag("-a,--all", filter.all_users, "List every job that you may see");
  command.option("-e,--experiment", filter.experiment, "List the jobs of the experiment with this name or ID")
      .value_name("NAME");
  command.on_run([&](const ClientOptions& options) { list_jobs(options, filter); });
}

void show_job(const ClientOptions& options, const std::string& reference) {
  const Json job = find_job(Client(options), reference);
  options.json ? print_json({{"job", job}}) : print_summary(job);
}

void declare_show_job(Subcommand& group) {
  Subcommand command = group.add_client_command("show", "Print a summary of a job; --json has all of it");
  const auto& job = command.argument("job", kJobHelp);
  command.on_run([&](const ClientOptions& options) { show_job(options, job); });
}

void show_job_logs(const ClientOptions& options, const std::string& reference, const LogOptions& log,
                   const std::vector<int>& ranks) {
  const Client client(options);
  std::string query = log.query();
  for (const int rank : ranks) query += fmt::format("&rankIds={}", rank);
  print_job_log(client, options, find_job(client, reference), query, true);
}

void declare_show_job_logs(Subcommand& group) {
  Subcommand command = group.add_client_command("logs", "Print a job's log");
  const auto& job = command.argument("job", kJobHelp);
  const LogOptions& log = add_log_options(command, "the job ends");
  const std::vector<int>& ranks = add_ranks_option(command);
  command.on_run([&](const ClientOptions& options) { show_job_logs(options, job, log, ranks); });
}

void cancel_jobs(const ClientOptions& options, const Strings& references) {
  const Client client(options);
  for (const std::string& reference : references) {
    const Json reply =
        client.post(fmt::format("/jobs/{}/cancel", text_of(find_job(client, reference).at("id"))), {});
    const Json& job = reply.at("job");
    options.json ? print_json(reply)
                 : print(fmt::format("{}: {}", text_of(job.at("name")), plain_state(job)));
  }
}

void declare_cancel_jobs(Subcommand& group) {
  Subcommand command = group.add_client_command("cancel", "End jobs; what they have written is kept");
  const auto& jobs = command.argument<Strings>("job", "Names or IDs");
  command.on_run([&](const ClientOptions& options) { cancel_jobs(options, jobs); });
}

void delete_jobs(const ClientOptions& options, const Strings& references) {
  const Client client(options);
  for (const std::string& reference : references) {
    const Json job = find_job(client, reference);
    const Json reply = client.remove("/jobs/" + text_of(job.at("id")));
    options.json
        ? print_json(reply)
        : print(fmt::format("Deleted {}; its trial and its files are kept", text_of(job.at("name"))));
  }
}

void declare_delete_jobs(Subcommand& group) {
  Subcommand command =
      group.add_client_command("delete", "Forget ended jobs and their logs; their curves are kept");
  const auto& jobs = command.argument<Strings>("job", "Names or IDs");
  command.on_run([&](const ClientOptions& options) { delete_jobs(options, jobs); });
}

}  // namespace

void add_job_control_commands(Subcommand& group) {
  declare_list_jobs(group);
  declare_show_job(group);
  declare_show_job_logs(group);
  declare_cancel_jobs(group);
  declare_delete_jobs(group);
}

}  // namespace tbhub::cli
