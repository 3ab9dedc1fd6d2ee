#include "cli/commands/profiling.hpp"

#include <fcntl.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "cli/client/terminal.hpp"
#include "common/base/error.hpp"
#include "common/base/paths.hpp"

namespace tbhub::cli {
namespace {

constexpr Duration kPollInterval = 250ms;
/// A rank that is less behind than this holds nobody up.
constexpr double kLeastLag = 1.05;

std::string job_path(const Json& job, std::string_view rest) {
  return fmt::format("/jobs/{}/{}", text_of(job.at("id")), rest);
}

std::string extent_of(const Json& capture) {
  if (capture.at("steps").is_null()) return fmt::format("{:g}s", capture.at("duration").get<double>());
  return fmt::format("{} steps{}", text_of(capture.at("steps")),
                     capture.at("startStep").is_null() ? "" : " from " + text_of(capture.at("startStep")));
}

std::string news_of(const Json& part) {
  std::int64_t bytes = 0;
  for (const Json& trace : part.at("traces")) bytes += trace.at("bytes").get<std::int64_t>();
  std::string news = plain_state(part) + (bytes > 0 ? ", " + format_size(bytes) : "");
  if (const std::string message = part.at("message"); !message.empty())
    news = message.starts_with(news) ? message : fmt::format("{}: {}", news, message);
  return fmt::format("rank {} {}", text_of(part.at("rank")), news);
}

/// Says each change of a rank's state.
Json await_end(const Client& client, const std::string& path) {
  std::map<int, std::string> said;
  for (Time answered_at = now();; std::this_thread::sleep_for(kPollInterval)) {
    try {
      Json capture = client.get(path).at("capture");
      answered_at = now();
      for (const Json& part : capture.at("ranks")) {
        const std::string news = news_of(part);
        if (std::exchange(said[part.at("rank")], news) != news) say("  " + news);
      }
      if (!capture.at("endTime").is_null()) return capture;
    } catch (const Error& error) {
      if (error.code() != Code::Unavailable || now() - answered_at > kMasterPatience) throw;
    }
  }
}

void start(const Client& client, const ClientOptions& options, const Json& job, const ProfileOptions& profile,
           const std::vector<int>& ranks) {
  Json request{{"ranks", ranks}, {"shapes", profile.shapes}, {"stacks", profile.stacks}};
  for (const auto& [key, value] : profile.plain) {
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

void list(const Client& client, const ClientOptions& options, const Json& job) {
  const Json reply = client.get(job_path(job, "captures"));
  if (options.json) return print_json(reply);
  std::vector<Strings> rows{{"CAPTURE", "STATE", "OF", "BY", "ASKED", "RANKS"}};
  for (const Json& capture : reply.at("captures")) {
    Strings parts;
    for (const Json& part : capture.at("ranks")) parts.push_back(news_of(part));
    rows.push_back({text_of(capture.at("id")), plain_state(capture), extent_of(capture),
                    capture.at("username"), age_of(capture.at("startTime")), join(parts, "; ")});
  }
  rows.size() > 1 ? print_table(rows) : say("No captures yet. Ask for one with `tbhub profile JOB`.");
}

void cancel(const Client& client, const ClientOptions& options, const Json& job) {
  const Json captures = client.get(job_path(job, "captures")).at("captures");
  if (captures.empty() || !captures.back().at("endTime").is_null())
    throw Error(Code::FailedPrecondition, "no capture of {} is under way", quote(text_of(job.at("name"))));
  const Json reply = client.post(job_path(job, fmt::format("captures/{}/cancel", captures.size())), {});
  options.json ? print_json(reply) : print(fmt::format("Cancelled capture {}", captures.size()));
}

void save(const Client& client, const std::string& path, const std::string& name) {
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

void download(const Client& client, const Json& job, int id, const std::vector<int>& ranks) {
  const Json capture = client.get(job_path(job, fmt::format("captures/{}", id))).at("capture");
  const std::string job_id = job.at("id");
  bool has_any = false;
  for (const Json& part : capture.at("ranks")) {
    if (!ranks.empty() && !contains(ranks, part.at("rank").get<int>())) continue;
    for (const Json& trace : part.at("traces")) {
      const std::string name = fmt::format("{}-capture-{}-{}", name_of(job_id.substr(0, job_id.find('-'))),
                                           id, name_of(text_of(trace.at("name"))));
      save(client, trace.at("path"), name);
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

}  // namespace

void profile_job(const ClientOptions& options, const std::string& reference, const ProfileOptions& profile,
                 const std::vector<int>& ranks) {
  const Client client(options);
  const Json job = find_job(client, reference);
  if (profile.list) return list(client, options, job);
  if (profile.cancel) return cancel(client, options, job);
  if (profile.download > 0) return download(client, job, profile.download, ranks);
  start(client, options, job, profile, ranks);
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
  if (const Json& slowest = reply.at("slowest"); !slowest.is_null() && slowest.at("ratio") >= kLeastLag)
    say(fmt::format("Rank {} is the slowest, at {:.2f} times the others' step time",
                    text_of(slowest.at("rank")), slowest.at("ratio").get<double>()));
}

}  // namespace tbhub::cli
