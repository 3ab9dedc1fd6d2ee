#include "cli/jobs/summary.hpp"

#include <nlohmann/json.hpp>

#include "cli/client/client.hpp"
#include "cli/client/terminal.hpp"

namespace tbhub::cli {
namespace {

std::string shell_words(const Json& list) {
  Strings words;
  for (const Json& word : list) words.push_back(shell_word(text_of(word)));
  return join(words, " ");
}

std::string run_time(const Json& job) {
  if (job.at("startTime").is_null()) return "";
  const auto time_of = [&job](const char* field) {
    return parse_time(text_of(job.at(field))).value_or(now());
  };
  return format_duration(
      std::max(std::chrono::round<std::chrono::seconds>(time_of("endTime") - time_of("startTime")), 0s));
}

void print_ranks(const Json& ranks) {
  std::vector<Strings> rows{{"RANK", "STATE", "AGENT", "CPUS", "MEMORY", "GPUS"}};
  for (const Json& rank : ranks) {
    rows.push_back({text_of(rank.at("rank")),
                    has_text(rank, "exitReason") ? text_of(rank.at("exitReason")) : plain_state(rank),
                    rank.at("agentId"), text_of(rank.at("cpus")), format_size(rank.at("memory")),
                    text_of(rank.at("gpus"))});
  }
  print_table(rows);
}

}  // namespace

void print_summary(const Json& job) {
  const Json& exit_code = job.at("exitCode");
  const Duration timeout = job.at("timeout").get<std::int64_t>() * 1s;
  std::vector<Strings> rows{
      {"Job", fmt::format("{} ({})", text_of(job.at("name")), text_of(job.at("id")))},
      {"State", plain_state(job) + (exit_code.is_null() ? "" : ", with exit code " + text_of(exit_code))},
      {"Waiting", job.at("waitReason")},
      {"Warning", non_finite_text(job.at("nonFinite"))},
      {"Owner", owner_of(job)},
      {"Experiment", fmt::format("{} ({}), as trial {}", text_of(job.at("experimentName")),
                                 text_of(job.at("experimentId")), text_of(job.at("trialId")))},
      {"Curves", job.at("tensorboardUrl")},
      {"Command", shell_words(job.at("command"))},
      {"Parameters", pairs_of(job.at("params"))},
      {"Variables", shell_words(job.at("environment"))},
      {"Folder", job.at("workDir")},
      {"Image", job.at("image")},
      {"Service account", job.at("serviceAccount")},
      {"Output", job.at("output")},
      {"Event files", job.at("logs")},
      {"Submitted", fmt::format("{} ({})", short_time(job.at("submitTime")), age_of(job.at("submitTime")))},
      {"Run time", run_time(job)},
      {"Time limit", timeout == 0s ? "" : format_duration(timeout)}};
  std::erase_if(rows, [](const Strings& row) { return row.back().empty(); });
  print_table(rows);
  print("");
  print_ranks(job.at("ranks"));
  if (has_text(job, "exitMessage")) print("\nHow it ended: " + text_of(job.at("exitMessage")));
}

}  // namespace tbhub::cli
