#include "cli/jobs/job.hpp"

#include <nlohmann/json.hpp>

#include "cli/client/terminal.hpp"
#include "cli/logs/logs.hpp"
#include "common/base/crypto.hpp"

namespace tbhub::cli {

const std::vector<int>& add_ranks_option(Subcommand& command) {
  auto& ranks = command.variable<std::vector<int>>();
  command.option("--ranks,--rank", ranks, "Only these ranks, such as 0,2")
      .value_name("N")
      .comma_separated()
      .one_value_each();
  return ranks;
}

Json find_job(const Client& client, const std::string& reference) {
  if (looks_like_uuid(reference) && reference[kShortIdLength] == '-')
    return client.get("/jobs/" + http::percent_encode(lower(reference))).at("job");
  std::vector<Json> matches;
  Strings ids;
  const Json listing = client.get("/jobs?search=" + http::percent_encode(reference));
  const auto has_the_name = [&reference](const Json& job) { return job.at("name") == reference; };
  const bool is_name = std::ranges::any_of(listing.at("jobs"), has_the_name);
  if (!is_name) client.require_id_prefix(reference, "job");
  for (const Json& job : listing.at("jobs")) {
    if (is_name ? !has_the_name(job) : !text_of(job.at("id")).starts_with(lower(reference))) continue;
    matches.push_back(job);
    if (ids.size() < 10) ids.push_back(text_of(job.at("id")).substr(0, kShortIdLength));
  }
  if (matches.empty())
    throw Error(Code::NotFound, "no job has the name or ID {}; `tbhub job list` shows them",
                quote(reference));
  if (matches.size() > 1)
    throw Error(Code::InvalidArgument, "{} means {} jobs; give the ID of one: {}", quote(reference),
                matches.size(), join(ids, ", "));
  return matches.front();
}

std::string outcome_of(const Json& job) {
  return std::string(first_line(text_of(job.at(has_text(job, "waitReason") ? "waitReason" : "exitMessage"))));
}

void print_job_log(const Client& client, const ClientOptions& options, const Json& job,
                   const std::string& query, bool with_errors) {
  read_task_log_with_retries(client, job.at("id"), query, [&](const Json& line) {
    std::string text = line.at("log");
    text.pop_back();
    if (options.json) {
      print(dump_json(line));
    } else if (line.contains("rankId")) {
      print(job.at("ranks").size() > 1 ? fmt::format("[{}] {}", line["rankId"].get<int>(), text) : text);
    } else if (with_errors || line.at("level") != "LOG_LEVEL_ERROR") {
      say("  " + text);
    }
  });
}

}  // namespace tbhub::cli
