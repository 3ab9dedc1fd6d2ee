// tbhub profile and monitor.

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <thread>

#include "cli/client/terminal.hpp"
#include "cli/jobs/commands.hpp"
#include "cli/jobs/job.hpp"
#include "common/base/files.hpp"
#include "common/base/paths.hpp"

namespace tbhub::cli {
namespace {

constexpr Duration kPollInterval = 250ms;
/// A rank that is less behind than this holds nobody up.
constexpr double kMinSlowdown = 1.05;

struct ProfileOptions {
  /// The values of options that go into the request unchanged, by their key in it.
  std::map<std::string, std::string> fields;
  bool shapes = false;
  bool stacks = false;
  bool detach = false;
  // Each of the next three is done in place of a new capture.
  bool list = false;
  bool cancel = false;
  int download = 0;
};

std::string job_path(const Json& job, std::string_view rest) {
  return fmt::format("/jobs/{}/{}", text_of(job.at("id")), rest);
}

std::string extent_of(const Json& capture) {
  if (capture.at("steps").is_null()) return fmt::format("{:g}s", capture.at("duration").get<double>());
  return fmt::format("{} steps{}", text_of(capture.at("steps")),
                     capture.at("startStep").is_null() ? "" : " from " + text_of(capture.at("startStep")));
}

std::string rank_status(const Json& part) {
  std::int64_t bytes = 0;
  for (const Json& trace : part.at("traces")) bytes += trace.at("bytes").get<std::int64_t>();
  std::string status = plain_state(part) + (bytes > 0 ? ", " + format_size(bytes) : "");
  if (const std::string message = part.at("message"); !message.empty())
    status = message.starts_with(status) ? message : fmt::format("{}: {}", status, message);
  return fmt::format("rank {} {}", text_of(part.at("rank")), status);
}

/// Polls a capture until it ends, and prints each change of a rank's state.
Json await_end(const Client& client, const std::string& path) {
  std::map<int, std::string> printed;
  for (Time answered_at = now();; std::this_thread::sleep_for(kPollInterval)) {
    try {
      Json capture = client.get(path).at("capture");
      answered_at = now();
      for (const Json& part : capture.at("ranks")) {
        const std::string status = rank_status(part);
        if (std::exchange(printed[part.at("rank")], status) != status) say("  " + status);
      }
      if (!capture.at("endTime").is_null()) return capture;
    } catch (const Error& error) {
      if (!is_transient(error) || now() - answered_at > kMasterRetryTimeout) throw;
    }
  }
}

void start_capture(const Client& client, const ClientOptions& options, const Json& job,
                   const ProfileOptions& profile, const std::vector<int>& ranks) {
  Json request{{"ranks", ranks}, {"shapes", profile.shapes}, {"stacks", profile.stacks}};
  for (const auto& [key, value] : profile.fields) {
    if (!value.empty()) request[key] = value;
  }
  Json capture = client.post(job_path(job, "captures"), request).at("capture");
  const std::string id = text_of(capture.at("id"));
  say(fmt::format("Capture {} of {}: {}", id, text_of(job.at("name")), extent_of(capture)));
  if (profile.detach) return options.json ? print_json({{"capture", capture}}) : print(id);
  capture = await_end(client, job_path(job, "captures/" + id));
  if (options.json) print_json({{"capture", capture}});
  if (capture.at("state") == "STATE_FAILED")
    throw Error(Code::FailedPrecondition, "capture {} has no trace", id);
  say(fmt::format("For Perfetto: tbhub profile {} --download {}\nIn the board's PYTORCH_PROFILER tab:",
                  text_of(job.at("id")).substr(0, text_of(job.at("id")).find('-')), id));
  if (!options.json) print(text_of(job.at("tensorboardUrl")) + "#pytorch_profiler");
  if (capture.at("state") == "STATE_PARTIAL")
    throw Error(Code::FailedPrecondition, "capture {} lacks some ranks", id);
}

void list_captures(const Client& client, const ClientOptions& options, const Json& job) {
  const Json reply = client.get(job_path(job, "captures"));
  if (options.json) return print_json(reply);
  std::vector<Strings> rows{{"CAPTURE", "STATE", "OF", "BY", "ASKED", "RANKS"}};
  for (const Json& capture : reply.at("captures")) {
    Strings parts;
    for (const Json& part : capture.at("ranks")) parts.push_back(rank_status(part));
    rows.push_back({text_of(capture.at("id")), plain_state(capture), extent_of(capture),
                    capture.at("username"), age_of(capture.at("startTime")), join(parts, "; ")});
  }
  rows.size() > 1 ? print_table(rows) : say("No captures yet. Ask for one with `tbhub profile JOB`.");
}

void cancel_capture(const Client& client, const ClientOptions& options, const Json& job) {
  const Json captures = client.get(job_path(job, "captures")).at("captures");
  if (captures.empty() || !captures.back().at("endTime").is_null())
    throw Error(Code::FailedPrecondition, "no capture of {} is under way", quote(text_of(job.at("name"))));
  const Json reply = client.post(job_path(job, fmt::format("captures/{}/cancel", captures.size())), {});
  options.json ? print_json(reply) : print(fmt::format("Cancelled capture {}", captures.size()));
}

void save_trace(const Client& client, const std::string& path, const std::string& name) {
  const Path draft = name + ".part";
  try {
    const Fd file = open_file(draft, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    std::int64_t size = 0;
    client.download(path, [&](std::string_view bytes) {
      write_at(file, size, bytes);
      size += std::ssize(bytes);
    });
    std::filesystem::rename(draft, name);
  } catch (...) {
    std::error_code ignored;
    std::filesystem::remove(draft, ignored);
    throw;
  }
}

void download_traces(const Client& client, const Json& job, int id, const std::vector<int>& ranks) {
  const Json capture = client.get(job_path(job, fmt::format("captures/{}", id))).at("capture");
  const std::string job_id = job.at("id");
  bool has_any = false;
  for (const Json& part : capture.at("ranks")) {
    if (!ranks.empty() && !contains(ranks, part.at("rank").get<int>())) continue;
    for (const Json& trace : part.at("traces")) {
      const std::string name = fmt::format("{}-capture-{}-{}", name_of(job_id.substr(0, job_id.find('-'))),
                                           id, name_of(text_of(trace.at("name"))));
      save_trace(client, trace.at("path"), name);
      print(name);
      has_any = true;
    }
  }
  if (!has_any) throw Error(Code::NotFound, "capture {} has no such trace; --list shows why", id);
}

std::string rates_of(const Json& rank, const char* in, const char* out) {
  const auto rate = [&rank](const char* key) {
    return format_size(static_cast<std::int64_t>(rank.at(key).get<double>()));
  };
  return fmt::format("{}/s, {}/s", rate(in), rate(out));
}

void profile_job(const ClientOptions& options, const std::string& reference, const ProfileOptions& profile,
                 const std::vector<int>& ranks) {
  const Client client(options);
  const Json job = find_job(client, reference);
  if (profile.list) return list_captures(client, options, job);
  if (profile.cancel) return cancel_capture(client, options, job);
  if (profile.download > 0) return download_traces(client, job, profile.download, ranks);
  start_capture(client, options, job, profile, ranks);
}

void declare_profile_job(Subcommand& program) {
  Subcommand command = program.add_client_command("profile", "Trace the next steps of a running job");
  const auto& job = command.argument("job", kJobHelp);
  auto& profile = command.variable<ProfileOptions>();
  command.option("--steps", profile.fields["steps"], "How many steps; 5 unless given").value_name("N");
  command.option("--duration", profile.fields["duration"], "Or for how long, such as 2s").value_name("TIME");
  command.option("--start-step", profile.fields["startStep"], "Begin once this many steps are done")
      .value_name("N");
  const std::vector<int>& ranks = add_ranks_option(command);
  command.flag("--shapes", profile.shapes, "Record the shapes of operators' inputs");
  command.flag("--stacks", profile.stacks, "Record Python's stacks");
  command.option("--timeout", profile.fields["timeout"], "When to give up; 10m, or 6h with --start-step")
      .value_name("TIME");
  command.flag("-d,--detach", profile.detach, "Print the capture's number, and do not wait");
  Subcommand others = command.add_alternatives("In place of a new capture");
  others.flag("--list", profile.list, "List the job's captures");
  others.flag("--cancel", profile.cancel, "Give up the one that is under way");
  others.option("--download", profile.download, "Save this one's traces in the current folder")
      .value_name("N")
      .positive();
  command.on_run([&](const ClientOptions& options) { profile_job(options, job, profile, ranks); });
}

void monitor_job(const ClientOptions& options, const std::string& reference, const std::string& state) {
  const Client client(options);
  const Json job = find_job(client, reference);
  const std::string path = job_path(job, "monitor");
  const Json reply = state.empty() ? client.get(path) : client.put(path, {{"enabled", state == "on"}});
  if (options.json) return print_json(reply);
  if (!reply.at("enabled").get<bool>()) return print("Monitoring is off");
  if (!state.empty())
    return print("Monitoring is on. The scalars under system/ are in " + text_of(job.at("tensorboardUrl")));
  std::vector<Strings> rows{
      {"RANK", "STEP", "STEP TIME", "CPUS", "MEMORY", "DISK IN, OUT", "NETWORK IN, OUT"}};
  for (const Json& rank : reply.at("ranks")) {
    const Json& seconds = rank.at("stepSeconds");
    rows.push_back({text_of(rank.at("rank")), rank.at("step").is_null() ? "" : text_of(rank.at("step")),
                    seconds.is_null() ? "" : fmt::format("{:.1f} ms", seconds.get<double>() * 1e3),
                    fmt::format("{:.2f}", rank.at("cpus").get<double>()), format_size(rank.at("memory")),
                    rates_of(rank, "readRate", "writeRate"), rates_of(rank, "receiveRate", "sendRate")});
  }
  rows.size() > 1 ? print_table(rows) : print("Monitoring is on, and no running rank has been measured yet");
  if (const Json& slowest = reply.at("slowest"); !slowest.is_null() && slowest.at("ratio") >= kMinSlowdown)
    say(fmt::format("Rank {} is the slowest, at {:.2f} times the others' step time",
                    text_of(slowest.at("rank")), slowest.at("ratio").get<double>()));
}

void declare_monitor_job(Subcommand& program) {
  Subcommand command =
      program.add_client_command("monitor", "Measure the step time, CPU, memory and I/O of a job's ranks");
  const auto& job = command.argument("job", kJobHelp);
  auto& state = command.variable<std::string>();
  command.option("state", state, "Without it, print the latest measures").one_of_any_case({"on", "off"});
  command.on_run([&](const ClientOptions& options) { monitor_job(options, job, state); });
}

}  // namespace

void add_profiling_commands(Subcommand& program) {
  declare_profile_job(program);
  declare_monitor_job(program);
}

}  // namespace tbhub::cli
