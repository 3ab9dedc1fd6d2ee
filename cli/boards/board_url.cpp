#include "cli/boards/board_url.hpp"

#include <nlohmann/json.hpp>
#include <thread>

#include "cli/boards/source_options.hpp"
#include "cli/client/terminal.hpp"
#include "cli/logs/logs.hpp"
#include "common/base/process.hpp"

namespace tbhub::cli {
namespace {

/// A store that cannot be reached takes up to 20 s to fail.
constexpr Duration kFirstScanTimeout = 25s;
/// An agent polls a failed source again within this time, and a passing fault is then no failure.
constexpr Duration kFailureConfirmation = 3s;
constexpr Duration kFirstScanPollInterval = 200ms;

bool is_running(const Json& board) { return board.at("state") == "STATE_RUNNING"; }

bool is_starting(const Json& board) { return !is_running(board) && !has_text(board, "exitReason"); }

/// Leaves out warnings, which were printed with the reply, and errors, which are printed with the board's
/// end.
void say_progress(const Json& line, const Json& warnings) {
  const std::string text(trim(line.at("log").get<std::string>()));
  const auto is_same = [&text](const Json& warning) { return warning.get<std::string>().ends_with(text); };
  if (line.at("level") != "LOG_LEVEL_ERROR" && std::ranges::none_of(warnings, is_same)) say("  " + text);
}

/// Prints the board's log until the board runs or ends, and returns the board. The master logs a line in the
/// step in which either happens, so its lines say when to fetch the board's state, and nothing is polled.
Json follow_startup(const Client& client, const Json& reply) {
  Json board = reply.at("tensorboard");
  const std::string id = board.at("id");
  const auto refresh = [&] { board = client.get("/tensorboards/" + id).at("tensorboard"); };
  std::string offset = text_of(reply.at("logOffset"));
  const auto log_path = [&](bool follow) {
    return fmt::format("/tasks/{}/logs?follow={}&offset={}", id, follow, offset);
  };
  // The lines of one step have one time. The reply shows the state after the step that made the board.
  Json known_step = board.at("startTime");
  bool was_queued = false;
  read_log(client, log_path(true), [&](const Json& line) {
    offset = line.at("id");
    say_progress(line, reply.at("sourceWarnings"));
    if (line.at("source") != "master" || line.at("timestamp") == known_step) return true;
    known_step = line.at("timestamp");
    was_queued = !has_text(board, "agentId");
    refresh();
    return is_starting(board);
  });
  if (is_starting(board)) {
    refresh();
  } else if (was_queued || !is_running(board)) {
    // The state may be ahead of the lines that have been printed.
    read_log(client, log_path(false), [&](const Json& line) {
      say_progress(line, reply.at("sourceWarnings"));
      return true;
    });
  }
  return board;
}

Json wait_until_running(const Client& client, const Json& reply) {
  Json board = reply.at("tensorboard");
  if (reply.at("reused") && has_text(board, "waitReason"))
    say("  Queued: " + board.at("waitReason").get<std::string>());
  if (is_starting(board)) board = follow_startup(client, reply);
  if (!is_running(board)) {
    throw Error(Code::FailedPrecondition, "{} did not start: {}", board.at("name").get<std::string>(),
                board.at("exitMessage").get<std::string>());
  }
  return board;
}

/// Throws if every source has failed and shows nothing. A board runs before a slow source has answered, so
/// this waits for as long as that is the only hope.
void require_a_working_source(const Client& client, const Json& board) {
  const auto is_blank = [](const Json& source, const char* state) {
    return source.at("state") == state && source.at("files") == 0;
  };
  const Time deadline = now() + kFirstScanTimeout;
  for (Time had_hope_at = now();; std::this_thread::sleep_for(kFirstScanPollInterval)) {
    const Json sources =
        client.get(fmt::format("/tensorboards/{}/sources", text_of(board.at("id")))).at("sources");
    Strings causes;
    for (const Json& source : sources) {
      if (is_blank(source, "error")) {
        causes.push_back(source.at("message"));
      } else if (!is_blank(source, "syncing")) {
        return;
      }
    }
    if (causes.size() < sources.size()) had_hope_at = now();
    if (had_hope_at > deadline) return;
    if (now() < had_hope_at + kFailureConfirmation) continue;
    throw Error(Code::FailedPrecondition,
                "the board has nothing to show: {}\nIt keeps trying, and `tbhub sources {}` shows whether "
                "the cause is gone.",
                join(causes, "; "), shell_word(text_of(board.at("name"))));
  }
}

std::string login_url(const Client& client, const Json& board, bool reusable) {
  const std::string url = board.at("url");
  const std::string path = board.at("serviceAddress");
  const std::string ticket = client.post("/auth/tickets", {{"reusable", reusable}}).at("ticket");
  return fmt::format("{}/login?ticket={}&redirect={}", url.substr(0, url.size() - path.size()), ticket, path);
}

}  // namespace

const UrlOptions& add_url_options(Subcommand& command, bool can_wait) {
  auto& how = command.variable<UrlOptions>();
  if (can_wait)
    command.flag("-d,--no-wait", how.no_wait, "Print the link at once, without waiting for the board");
  command.flag("--no-browser", how.no_browser, "Do not open a browser");
  command.flag("--login-link", how.login_link,
               "Print a link that logs in as you for 12 hours; keep it to yourself");
  return how;
}

void show_url(const Client& client, const ClientOptions& options, const Json& reply, const UrlOptions& how) {
  if (options.json) {
    print_json(reply);
    return;
  }
  const Json& board = reply.at("tensorboard");
  print(how.login_link ? login_url(client, board, true) : board.at("url").get<std::string>());
  if (const std::string browser = find_browser(); !browser.empty() && !how.no_browser && !how.no_wait) {
    // Others can read a command line, so this URL works only once.
    Process::spawn({.arguments = {browser, login_url(client, board, false)}});
  }
}

void follow_launch(const Client& client, const ClientOptions& options, Json reply, const UrlOptions& how) {
  const Json& board = reply.at("tensorboard");
  say(fmt::format("Board {} ({}){}", board.at("name").get<std::string>(),
                  board.at("id").get<std::string>().substr(0, 8),
                  reply.at("reused") ? " already shows this; --new makes another" : ""));
  say_remarks(reply);
  if (!how.no_wait) reply["tensorboard"] = wait_until_running(client, reply);
  show_url(client, options, reply, how);
  if (!how.no_wait) require_a_working_source(client, reply.at("tensorboard"));
}

}  // namespace tbhub::cli
