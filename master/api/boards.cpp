#include <nlohmann/json.hpp>

#include "common/base/crypto.hpp"
#include "master/api/config_objects.hpp"
#include "master/api/handlers.hpp"
#include "master/api/objects.hpp"
#include "master/api/selection.hpp"
#include "master/model/launch.hpp"
#include "master/model/stored_json.hpp"

namespace tbhub::master::api {
namespace {

Json described(const Call& call, const BoardView& board) {
  return {{"tensorboard", board_object(call, board)}, {"config", effective_config(board, call.policy())}};
}

http::Response started(const Call& call, const Receipt& receipt, const Strings& warnings,
                       const Strings& notes = {}) {
  Json body = described(call, *call.directory().board_for(*call.user, receipt.board_id));
  body["reused"] = receipt.reused;
  body["logOffset"] = receipt.log_offset;
  // Not `warnings`, which Determined's client reads as a list of its own enum.
  body["sourceWarnings"] = warnings;
  body["notes"] = notes;
  return reply(body);
}

void refuse_unserved(const Setting& body) {
  if (!body["files"].items().empty()) body["files"].fail("a board takes no uploaded files");
  const int workspace = body["workspaceId"].integer(0, 0, std::numeric_limits<int>::max());
  if (workspace > kDefaultWorkspaceId) throw Error(Code::NotFound, "there is no workspace {}", workspace);
}

/// A pinned board goes to its agent's pool.
void settle_pool(const Call& call, BoardConfig& config) {
  if (!config.agent_id.empty()) {
    const AgentPtr agent = call.directory().agent(config.agent_id);
    if (!agent)
      throw Error(Code::NotFound, "there is no agent {}; `tbhub agent list` shows them",
                  quote(config.agent_id));
    if (!config.pool.empty() && config.pool != agent->info.pool) {
      throw Error(Code::InvalidArgument, "agent {} is in pool {}, not {}", agent->id, agent->info.pool,
                  quote(config.pool));
    }
    config.pool = agent->info.pool;
  }
  if (config.pool.empty()) config.pool = call.policy().default_pool;
}

void settle_runtime(const Call& call, BoardConfig& config) {
  config.needs_container = !call.user->admin && !config.environment.empty();
  std::vector<AgentPtr> agents = call.directory().agents();
  std::erase_if(agents, [&](const AgentPtr& agent) { return !agent->is_candidate_for(config); });
  const auto is_process = [](const AgentPtr& agent) { return agent->info.runtime == "process"; };
  if (config.needs_container && !agents.empty() && std::ranges::all_of(agents, is_process)) {
    throw Error(Code::PermissionDenied,
                "only an admin may set environment variables on agents with the process runtime");
  }
}

void inherit_image(const Call& call, const std::string& image, BoardConfig& config, Strings& notes) {
  if (!config.image.empty() || image.empty()) return;
  if (call.policy().allows_image(image)) {
    config.image = image;
  } else {
    notes.push_back(
        fmt::format("the experiment's image {} is not allowed, so the default image is used", quote(image)));
  }
}

std::string unused_name(const Directory& directory) {
  for (int attempt = 0;; ++attempt) {
    std::string name = random_board_name(attempt);
    if (!directory.has_board_named(name)) return name;
  }
}

}  // namespace

http::Response launch_board(const Call& call) {
  const Setting body = call.body();
  body.allow_keys({"sources", "config", "reuse", "experimentIds", "trialIds", "top", "include", "exclude",
                   "workspaceId", "files"});
  refuse_unserved(body);
  Strings notes;
  Board board{.id = random_uuid(),
              .name = unused_name(call.directory()),
              .owner_id = call.user->id,
              .owner_name = call.user->name,

              .config = read_board_config(body["config"], call.policy(), notes)};
  Selected selected = read_selection(call, body, board.config, notes);
  board.sources = add_sources({}, std::move(selected.sources));
  inherit_image(call, selected.image, board.config, notes);
  const bool reuse = body["reuse"].boolean(false);
  settle_pool(call, board.config);
  settle_runtime(call, board.config);
  board.fingerprint = fingerprint_of(board);

  Findings findings = locate_allowed(call, board);
  for (Source& source : board.sources) source.location = findings.locations[source.uri];
  return started(call, call.master.control.call(event::Launch{std::move(board), reuse}), findings.warnings,
                 notes);
}

http::Response list_boards(const Call& call) {
  const http::Query query = call.query();
  const Strings users = query.all("users");
  const bool other_workspace = query.count("workspaceId") > kDefaultWorkspaceId;
  std::vector<BoardPtr> boards = call.visible_boards();
  std::erase_if(boards, [&](const BoardPtr& board) {
    return other_workspace || (!users.empty() && !contains(users, board->owner_name));
  });
  const Page page(query, boards.size());
  Json list = Json::array();
  for (std::size_t i = page.begin; i < page.end; ++i) list.push_back(board_object(call, *boards[i]));
  return reply({{"tensorboards", std::move(list)}, {"pagination", page.pagination()}});
}

http::Response get_board(const Call& call) { return reply(described(call, *call.board())); }

http::Response kill_board(const Call& call) {
  call.master.control.call(event::Kill{call.board()->id, call.user->name});
  return reply({{"tensorboard", board_object(call, *call.board())}});
}

http::Response restart_board(const Call& call) {
  const BoardPtr board = call.board();
  const Findings findings = locate_allowed(call, *board);
  return started(call,
                 call.master.control.call(event::Restart{board->id, call.user->name, findings.locations}),
                 findings.warnings);
}

http::Response set_priority(const Call& call) {
  const Setting body = call.body();
  body.allow_keys({"priority"}, {"tensorboardId"});
  std::ignore = body["priority"].required_text();
  call.master.control.call(event::SetPriority{call.board()->id, body["priority"].integer(0, 1, 99)});
  return get_board(call);
}

http::Response delete_board(const Call& call) {
  call.master.control.call(event::Delete{call.board()->id});
  return empty_reply();
}

}  // namespace tbhub::master::api
