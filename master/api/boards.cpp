#include <nlohmann/json.hpp>

#include "master/api/config_objects.hpp"
#include "master/api/handlers.hpp"
#include "master/api/launching.hpp"
#include "master/api/lookup.hpp"
#include "master/api/objects.hpp"
#include "master/api/selection.hpp"
#include "master/core/model/launch.hpp"
#include "master/core/model/stored_json.hpp"
#include "master/core/store/log_store.hpp"

namespace tbhub::master::api {
namespace {

Json described(const Call& call, const BoardView& board) {
  return {{"tensorboard", board_object(call, board)}, {"config", effective_config(board, call.policy())}};
}

http::Response started(const Call& call, const Receipt& receipt, const Strings& warnings,
                       const Strings& notes = {}) {
  Json body = described(call, *call.directory().board_for(call.caller, receipt.board_id));
  body["reused"] = receipt.reused;
  body["logOffset"] = receipt.log_offset;
  // Not `warnings`, which Determined's client reads as a list of its own enum.
  body["sourceWarnings"] = warnings;
  body["notes"] = notes;
  return reply(body);
}

BoardConfig read_config(const Call& call, const Setting& body, Strings& notes) {
  return read_board_config(map_or_yaml(body["config"]), call.policy(),
                           call.allowance({call.user().id}).writable_paths(), notes);
}

/// That of the board's experiments, if they share one where the user may launch. Otherwise it is private.
int usual_workspace(const Call& call, const std::vector<Source>& sources) {
  const Ownership first = sources.front().experiment;
  const bool shared = std::ranges::all_of(
      sources, [&](const Source& source) { return source.experiment.workspace_id == first.workspace_id; });
  return shared && role_on(call.user(), first) >= Role::Editor ? first.workspace_id : kDefaultWorkspaceId;
}

void settle_runtime(const Call& call, BoardConfig& config) {
  config.needs_container = !call.user().admin && !config.environment.empty();
  if (!config.needs_container) return;
  std::vector<AgentPtr> agents = call.directory().agents();
  std::erase_if(agents, [&](const AgentPtr& agent) { return !agent->is_candidate_for(config); });
  const auto isolates = [](const AgentPtr& agent) { return agent->info.capabilities.isolates_boards; };
  if (!agents.empty() && std::ranges::none_of(agents, isolates)) {
    throw Error(Code::PermissionDenied,
                "only an admin may set environment variables on agents with the process runtime");
  }
}

void inherit_image(const Allowance& allowance, const std::string& image, BoardConfig& config,
                   Strings& notes) {
  if (!config.image.empty() || image.empty()) return;
  if (allowance.allows_image(image)) {
    config.image = image;
  } else {
    notes.push_back(
        fmt::format("the experiment's image {} is not allowed, so the default image is used", quote(image)));
  }
}

/// Starts the experiment's one board, which is its owner's, unless it runs.
Receipt open_board_of(const Call& call, const Experiment& experiment) {
  Board board = new_board(call, *call.master.accounts.user(experiment.owner_id));
  board.workspace_id = experiment.workspace_id;
  board.config.priority = call.policy().default_priority;
  board.sources = add_sources({}, {source_of(call, experiment, {}, board.config)});
  const Allowance allowance = call.allowance(board.ownership());
  Strings notes;
  inherit_image(allowance, experiment.image, board.config, notes);
  board.config.pool = settle_pool(call, allowance, "", "");
  board.fingerprint = fingerprint_of(board);
  board.sources.front().location = locate_allowed(call, board).locations[board.sources.front().uri];
  const Receipt receipt = call.master.control.call(event::Launch{board, true});
  if (!receipt.reused) call.audit("board.launch", label_of(board), uris_of(board.sources));
  return receipt;
}

}  // namespace

http::Response open_experiment_board(const Call& call) {
  return started(call, open_board_of(call, experiment_for(call, id_from(call.parameter, "experiment"))), {});
}

http::Response visit_experiment_board(const Call& call) {
  const Receipt receipt = open_board_of(call, experiment_for(call, id_from(call.parameter, "experiment")));
  return http::redirect(303, fmt::format("/proxy/{}/", receipt.board_id));
}

http::Response launch_board(const Call& call) {
  const Setting body = call.body();
  body.allow_keys({"sources", "config", "reuse", "experimentIds", "trialIds", "top", "include", "exclude",
                   "workspaceId", "workspace", "files"});
  if (!body["files"].items().empty()) body["files"].fail("a board takes no uploaded files");
  const std::optional<int> workspace = with_field(
      "workspaceId", [&] { return chosen_workspace(call, body["workspaceId"], body["workspace"]); });
  Strings notes;
  Board board = new_board(call, call.user());
  board.config = with_field("config", [&] { return read_config(call, body, notes); });
  Selected selected = with_field("sources", [&] { return read_selection(call, body, board.config, notes); });
  board.sources = with_field("sources", [&] { return add_sources({}, std::move(selected.sources)); });
  board.workspace_id = workspace.value_or(usual_workspace(call, board.sources));
  const Allowance allowance = call.allowance(board.ownership());
  inherit_image(allowance, selected.image, board.config, notes);
  const bool reuse = body["reuse"].boolean(false);
  with_field("config", [&] {
    board.config.pool = settle_pool(call, allowance, board.config.pool, board.config.agent_id);
    settle_runtime(call, board.config);
  });
  board.fingerprint = fingerprint_of(board);
  board.launch_keys = launch_keys_of(call, body);

  Findings findings = locate_allowed(call, board);
  for (Source& source : board.sources) source.location = findings.locations[source.uri];
  const Receipt receipt = call.master.control.call(event::Launch{board, reuse});
  call.audit("board.launch", label_of(*call.directory().board_for(call.caller, receipt.board_id)),
             uris_of(board.sources) + (receipt.reused ? " (reused)" : ""));
  return started(call, receipt, findings.warnings, notes);
}

http::Response get_board(const Call& call) {
  const BoardPtr board = call.board();
  Json body = described(call, *board);
  body["sources"] = source_statuses(*board);
  return reply(body);
}

http::Response kill_board(const Call& call) {
  const BoardPtr board = call.board();
  call.master.control.call(event::Kill{board->id, call.user().name});
  call.audit("board.kill", label_of(*board));
  return reply({{"tensorboard", board_object(call, *call.board())}});
}

http::Response restart_board(const Call& call) {
  const BoardPtr board = call.board();
  const Findings findings = locate_allowed(call, *board);
  const Receipt receipt =
      call.master.control.call(event::Restart{board->id, call.user().name, findings.locations});
  call.audit("board.restart", label_of(*board));
  return started(call, receipt, findings.warnings);
}

http::Response set_priority(const Call& call) {
  const Setting body = call.body();
  body.allow_keys({"priority"}, {"tensorboardId"});
  std::ignore = body["priority"].required_text();
  call.master.control.call(event::SetPriority{call.board()->id, body["priority"].integer(0, 1, 99)});
  return get_board(call);
}

http::Response delete_board(const Call& call) {
  const BoardPtr board = call.board();
  LogStore(call.master.database).clear({board->id});
  call.master.control.call(event::Delete{board->id});
  call.audit("board.delete", label_of(*board));
  return empty_reply();
}

}  // namespace tbhub::master::api
