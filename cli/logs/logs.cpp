#include "cli/logs/logs.hpp"

#include <nlohmann/json.hpp>
#include <thread>

#include "cli/client/terminal.hpp"

namespace tbhub::cli {
namespace {

constexpr Duration kRetryInterval = 1s;
/// A stream that lasted this long shows that the master was back, so the timeout for retries starts again.
constexpr Duration kRecoveredAfter = 30s;

}  // namespace

std::string LogOptions::query() const { return fmt::format("follow={}&tail={}", follow, tail); }

const LogOptions& add_log_options(Subcommand& command, const std::string& until) {
  auto& log = command.variable<LogOptions>();
  command.flag("-f,--follow", log.follow, "Keep printing until " + until);
  command.option("-n,--tail", log.tail, "Begin this many lines before the end").positive();
  return log;
}

void read_log(const Client& client, const std::string& path,
              const std::function<bool(const Json&)>& on_line) {
  LineSplitter lines(kMiB);
  std::stop_source enough;
  const auto on_body = [&](std::string_view bytes) {
    for (const std::string& line : lines.feed(bytes)) {
      if (!enough.stop_requested() && !on_line(parse_json(line).at("result"))) enough.request_stop();
    }
  };
  try {
    client.download(path, on_body, enough.get_token());
  } catch (const Error&) {
    if (!enough.stop_requested()) throw;
  }
}

void read_task_log_with_retries(const Client& client, const std::string& task_id, const std::string& query,
                                const std::function<void(const Json&)>& on_line) {
  std::string offset = "0";
  for (Time deadline = now() + kMasterRetryTimeout;; std::this_thread::sleep_for(kRetryInterval)) {
    const Time began = now();
    try {
      return read_log(client, fmt::format("/tasks/{}/logs?{}&offset={}", task_id, query, offset),
                      [&](const Json& line) {
                        offset = line.at("id");
                        on_line(line);
                        return true;
                      });
    } catch (const Error& error) {
      if (now() - began > kRecoveredAfter) deadline = now() + kMasterRetryTimeout;
      if (!is_transient(error) || now() > deadline) throw;
    }
  }
}

void print_log(const Client& client, const std::string& path, bool as_json) {
  read_log(client, path, [as_json](const Json& line) {
    const std::string message = line.at("message");
    print(as_json ? dump_json(line) : message.substr(0, message.size() - 1));
    return true;
  });
}

}  // namespace tbhub::cli
