// start, restart and open: the commands that end in a link.

#include <nlohmann/json.hpp>

#include "cli/client/terminal.hpp"
#include "cli/commands/commands.hpp"

#include "cli/client/settings.hpp"
#include "common/base/process.hpp"
#include "master/boards/board_config.hpp"

namespace tbhub::cli {
namespace {

/// The file, then `--config`, then the flags.
Json config_of(const StartOptions& start) {
  Json config = Json::object();
  if (!start.config_file.empty()) {
    const Setting file = Setting::from_yaml_file(start.config_file);
    Strings notes;
    master::read_board_config(file, {}, {}, notes);  // here, where errors can name the line
    config = file.to_json();
  }
  apply_pairs(config, start.config_pairs, "--config");
  if (!start.tensorboard_args.empty()) set_at(config, "tensorboard_args", start.tensorboard_args);
  for (const auto& [key, value] : {std::pair("description", start.description),
                                   {"idle_timeout", start.idle_timeout},
                                   {"max_runtime", start.max_runtime},
                                   {"environment.image", start.image},
                                   {"resources.memory", start.memory},
                                   {"resources.resource_pool", start.pool},
                                   {"resources.agent", start.agent},
                                   {"resources.priority", start.priority}}) {
    if (!value.empty()) set_at(config, key, value);
  }
  return config;
}

Json launch_request(const StartOptions& start) {
  Json request = sources_request(start);
  request.update({{"config", config_of(start)}, {"reuse", !start.is_new}});
  if (!start.workspace.empty()) request["workspace"] = start.workspace;
  return request;
}

bool has_settled(const Json& board) {
  return board.at("state") == "STATE_RUNNING" || has(board, "exitReason");
}

/// Shows the board's log as progress, and returns the board once it runs.
Json wait_until_running(const Client& client, const Json& reply) {
  Json board = reply.at("tensorboard");
  const std::string id = board.at("id");
  const Json& warnings = reply.at("sourceWarnings");
  if (reply.at("reused") && has(board, "waitReason"))
    say("  Queued: " + board.at("waitReason").get<std::string>());
  const auto refresh = [&] { board = client.get("/tensorboards/" + id).at("tensorboard"); };
  if (!has_settled(board)) {
    client.read_log(
        fmt::format("/tasks/{}/logs?follow=true&offset={}", id, reply.at("logOffset").get<std::int64_t>()),
        [&](const Json& line) {
          const std::string text(trim(line.at("log").get<std::string>()));
          const bool from_master = line.at("source") == "master";
          // Errors are told once, with the board's end.
          const bool told = line.at("level") == "LOG_LEVEL_ERROR" ||
                            std::ranges::any_of(warnings, [&](const Json& warning) {
                              return warning.get<std::string>().ends_with(text);
                            });
          if (!told) say("  " + text);
          if (!from_master || !(text == "Ready" || text.starts_with("Ended"))) return true;
          refresh();
          return !has_settled(board);
        });
    if (!has_settled(board)) refresh();
  }
  if (board.at("state") != "STATE_RUNNING") {
    throw Error(Code::FailedPrecondition, "{} did not start: {}", board.at("name").get<std::string>(),
                board.at("exitMessage").get<std::string>());
  }
  return board;
}

std::string link_that_logs_in(const Client& client, const Json& board, bool reusable) {
  const std::string url = board.at("url");
  const std::string path = board.at("serviceAddress");
  const std::string ticket = client.post("/auth/tickets", {{"reusable", reusable}}).at("ticket");
  return fmt::format("{}/login?ticket={}&redirect={}", url.substr(0, url.size() - path.size()), ticket, path);
}

void hand_over(const Client& client, const ClientOptions& options, const Json& reply,
               const LinkOptions& link) {
  if (options.json) {
    print_json(reply);
    return;
  }
  const Json& board = reply.at("tensorboard");
  print(link.login_link ? link_that_logs_in(client, board, true) : board.at("url").get<std::string>());
  if (const std::string browser = find_browser(); !browser.empty() && !link.no_browser && !link.no_wait) {
    // Others can read a command line, so this link works only once.
    Process::spawn({.arguments = {browser, link_that_logs_in(client, board, false)}});
  }
}

void see_through(const Client& client, const ClientOptions& options, Json reply, const LinkOptions& link) {
  const Json& board = reply.at("tensorboard");
  say(fmt::format("Board {} ({}){}", board.at("name").get<std::string>(),
                  board.at("id").get<std::string>().substr(0, 8),
                  reply.at("reused") ? " already shows this; --new makes another" : ""));
  say_remarks(reply);
  if (!link.no_wait) reply["tensorboard"] = wait_until_running(client, reply);
  hand_over(client, options, reply, link);
}

}  // namespace

void start_board(const ClientOptions& options, const StartOptions& start, const LinkOptions& link) {
  const Client client(options);
  see_through(client, options, client.post_once("/tensorboards", launch_request(start)), link);
}

void restart_board(const ClientOptions& options, const std::string& board, const LinkOptions& link) {
  const Client client(options);
  see_through(client, options, client.post("/tensorboards/" + client.board_id(board) + "/restart", {}), link);
}

void open_board(const ClientOptions& options, const std::string& board, const LinkOptions& link) {
  const Client client(options);
  const Json reply = client.get("/tensorboards/" + client.board_id(board));
  const Json& found = reply.at("tensorboard");
  if (has(found, "exitReason") && !found.at("asleep")) {
    throw Error(Code::FailedPrecondition, "{0} has ended: {1}\nStart it again with `tbhub restart {0}`",
                found.at("name").get<std::string>(), found.at("exitMessage").get<std::string>());
  }
  hand_over(client, options, reply, link);
}

}  // namespace tbhub::cli
