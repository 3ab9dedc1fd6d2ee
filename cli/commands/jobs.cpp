#include "cli/commands/jobs.hpp"

#include <nlohmann/json.hpp>
#include <thread>

#include "cli/client/settings.hpp"
#include "cli/client/terminal.hpp"
#include "common/base/crypto.hpp"
#include "common/base/error.hpp"
#include "common/base/process.hpp"

namespace tbhub::cli {
namespace {

constexpr std::size_t kShortIdLength = 8;
constexpr Duration kRetryInterval = 1s;
/// A stream that lasted this long shows that the master was back.
constexpr Duration kRecovered = 30s;

std::string text_at(const Json& object, const char* field) { return object.at(field); }

/// As in `python3 train.py` or `python3 -m trainer`.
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
  for (const auto& [key, value] : job.plain) {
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

/// What the job printed goes to standard output, and the master's remarks to standard error.
void print_line(const Json& line, const ClientOptions& options, const Json& job, bool tells_failure) {
  std::string text = line.at("log");
  text.pop_back();
  if (options.json) {
    print(dump_json(line));
  } else if (line.contains("rankId")) {
    print(job.at("ranks").size() > 1 ? fmt::format("[{}] {}", line["rankId"].get<int>(), text) : text);
  } else if (tells_failure || !text.starts_with("Ended")) {
    say("  " + text);
  }
}

/// A job outlasts a restart of the master, and so does this.
void print_lines(const Client& client, const ClientOptions& options, const Json& job,
                 const std::string& query, bool tells_failure) {
  std::string offset = "0";
  for (Time patient_until = now() + kMasterPatience;;) {
    const Time began = now();
    try {
      return client.read_log(fmt::format("/tasks/{}/logs?{}&offset={}", text_at(job, "id"), query, offset),
                             [&](const Json& line) {
                               offset = line.at("id");
                               print_line(line, options, job, tells_failure);
                               return true;
                             });
    } catch (const Error& error) {
      if (now() - began > kRecovered) patient_until = now() + kMasterPatience;
      if (error.code() != Code::Unavailable || now() > patient_until) throw;
    }
    std::this_thread::sleep_for(kRetryInterval);
  }
}

std::string outcome_of(const Json& job) {
  return std::string(first_line(text_at(job, has(job, "waitReason") ? "waitReason" : "exitMessage")));
}

}  // namespace

Json find_job(const Client& client, const std::string& reference) {
  if (looks_like_uuid(reference) && reference[kShortIdLength] == '-')
    return client.get("/jobs/" + http::percent_encode(lower(reference))).at("job");
  std::vector<Json> matches;
  Strings ids;
  const Json listing = client.get("/jobs?search=" + http::percent_encode(reference));
  const auto has_the_name = [&reference](const Json& job) { return job.at("name") == reference; };
  const bool is_name = std::ranges::any_of(listing.at("jobs"), has_the_name);
  if (!is_name) client.require_id_beginning(reference, "job");
  for (const Json& job : listing.at("jobs")) {
    if (is_name ? !has_the_name(job) : !text_at(job, "id").starts_with(lower(reference))) continue;
    matches.push_back(job);
    if (ids.size() < 10) ids.push_back(text_at(job, "id").substr(0, kShortIdLength));
  }
  if (matches.empty())
    throw Error(Code::NotFound, "no job has the name or ID {}; `tbhub job list` shows them",
                quote(reference));
  if (matches.size() > 1)
    throw Error(Code::InvalidArgument, "{} means {} jobs; give the ID of one: {}", quote(reference),
                matches.size(), join(ids, ", "));
  return matches.front();
}

void run_job(const ClientOptions& options, const JobOptions& job) {
  const Client client(options);
  Json reply = client.post_once("/jobs", request_for(job));
  const Json made = reply.at("job");
  const std::string id = made.at("id");
  say(fmt::format("Job {} ({}) in experiment {} ({})\nIts curves: {}", text_at(made, "name"),
                  id.substr(0, kShortIdLength), text_at(made, "experimentName"),
                  made.at("experimentId").get<int>(), text_at(made, "tensorboardUrl")));
  if (job.detach) return options.json ? print_json(reply) : print(id);
  say("Ctrl-C leaves it running; `tbhub job cancel` ends it.");
  print_lines(client, options, made, "follow=true", false);
  const Json ended = find_job(client, id);
  if (ended.at("state") != "STATE_SUCCEEDED")
    throw Error(Code::FailedPrecondition, "{} did not succeed: {}", text_at(ended, "name"),
                outcome_of(ended));
}

void list_jobs(const ClientOptions& options, const JobFilter& filter) {
  const Client client(options);
  const std::string owner = client.owner_query(filter.everyones || filter.experiment_id != 0);
  const Json reply = client.get(
      fmt::format("/jobs{}{}experimentId={}", owner, owner.empty() ? "?" : "&", filter.experiment_id));
  if (options.json) return print_json(reply);
  std::vector<Strings> rows{
      {"ID", "NAME", "OWNER", "EXPERIMENT", "STATE", "RANKS", "SUBMITTED", "PARAMS", "NOTE"}};
  for (const Json& job : reply.at("jobs")) {
    rows.push_back({text_at(job, "id").substr(0, kShortIdLength), job.at("name"), owner_of(job),
                    job.at("experimentName"), plain_state(job), std::to_string(job.at("ranks").size()),
                    age_of(job.at("submitTime")), pairs_of(job.at("params")), outcome_of(job)});
  }
  rows.size() > 1 ? print_table(rows)
                  : say("No jobs yet. Start one with `tbhub job run --experiment NAME -- COMMAND`.");
}

void show_job(const ClientOptions& options, const std::string& reference) {
  const Json job = find_job(Client(options), reference);
  options.json ? print_json({{"job", job}}) : print(dump_yaml(job));
}

void show_job_logs(const ClientOptions& options, const std::string& reference, const LogOptions& log,
                   const std::vector<int>& ranks) {
  const Client client(options);
  std::string query = fmt::format("follow={}&tail={}", log.follow, log.tail);
  for (const int rank : ranks) query += fmt::format("&rankIds={}", rank);
  print_lines(client, options, find_job(client, reference), query, true);
}

void cancel_jobs(const ClientOptions& options, const Strings& references) {
  const Client client(options);
  for (const std::string& reference : references) {
    const Json reply =
        client.post(fmt::format("/jobs/{}/cancel", text_at(find_job(client, reference), "id")), {});
    const Json& job = reply.at("job");
    options.json ? print_json(reply) : print(fmt::format("{}: {}", text_at(job, "name"), plain_state(job)));
  }
}

void delete_jobs(const ClientOptions& options, const Strings& references) {
  const Client client(options);
  for (const std::string& reference : references) {
    const Json job = find_job(client, reference);
    const Json reply = client.remove("/jobs/" + text_at(job, "id"));
    options.json ? print_json(reply)
                 : print(fmt::format("Deleted {}; its trial and its files are kept", text_at(job, "name")));
  }
}

}  // namespace tbhub::cli
