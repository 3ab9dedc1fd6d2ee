#include <nlohmann/json.hpp>

#include "master/accounts/lookup.hpp"
#include "master/boards/config/board_config.hpp"
#include "master/boards/config/source_list.hpp"
#include "master/boards/making.hpp"
#include "master/boards/selection.hpp"
#include "master/boards/views.hpp"
#include "master/cluster/pools.hpp"
#include "master/core/model/fingerprint.hpp"
#include "master/experiments/lookup.hpp"
#include "master/http/replies.hpp"

namespace tbhub::master {
namespace {

constexpr Duration kMeasureTimeout = 3s;

Json described(const Call& call, const BoardView& board) {
  return {{"tensorboard", board_object(call, board)}, {"config", effective_config(board, call.policy())}};
}

http::Response started(const Call& call, const Receipt& receipt, const Strings& warnings,
                       const Strings& notes = {}) {
  Json body = described(call, *call.directory().board_for(call.caller, receipt.board_id));
  body["reused"] = receipt.reused;
  body["logOffset"] = receipt.log_offset;
  // The key is not `warnings`, which Determined's client reads as a list of its own enum.
  body["sourceWarnings"] = warnings;
  body["notes"] = notes;
  return reply(body);
}

BoardConfig read_config(const Call& call, const Setting& body, Strings& notes) {
  return read_board_config(map_or_yaml(body["config"]), call.policy(),
                           call.permissions({call.user().id}).writable_paths(), notes);
}

/// Returns the workspace that the board's experiments share, if the user may launch there. Otherwise the
/// board is private.
int default_workspace(const Call& call, const std::vector<Source>& sources) {
  const Ownership first = sources.front().ownership;
  const bool shared = std::ranges::all_of(
      sources, [&](const Source& source) { return source.ownership.workspace_id == first.workspace_id; });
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

http::Response open_experiment_board(const BoardServices& services, const Call& call) {
  return started(
      call,
      open_board_of(services, call,
                    experiment_for(services.database, call, id_from(call.parameter, "experiment"))),
      {});
}

http::Response visit_experiment_board(const BoardServices& services, const Call& call) {
  const Receipt receipt = open_board_of(
      services, call, experiment_for(services.database, call, id_from(call.parameter, "experiment")));
  return http::redirect(303, fmt::format("{}/proxy/{}/", call.request.path_prefix, receipt.board_id));
}

http::Response launch_board(const BoardServices& services, const Call& call) {
  const Setting body = call.body();
  body.allow_keys({"sources", "config", "reuse", "experimentIds", "trialIds", "top", "include", "exclude",
                   "workspaceId", "workspace", "files", "name"});
  if (!body["files"].items().empty()) body["files"].fail("a board takes no uploaded files");
  const std::optional<int> workspace = with_field(
      "workspaceId", [&] { return chosen_workspace(call, body["workspaceId"], body["workspace"]); });
  Strings notes;
  Board board = new_board(call, call.user());
  const bool is_named = body["name"].present();
  if (is_named) board.name = with_field("name", [&] { return read_board_name(body["name"]); });
  board.config = with_field("config", [&] { return read_config(call, body, notes); });
  Selected selected =
      with_field("sources", [&] { return read_selection(services, call, body, board.config, notes); });
  board.sources = with_field("sources", [&] { return add_sources({}, std::move(selected.sources)); });
  board.workspace_id = workspace.value_or(default_workspace(call, board.sources));
  const Permissions permissions = call.permissions(board.ownership());
  inherit_image(permissions, selected.image, board.config, notes);
  const bool reuse = body["reuse"].boolean(false);
  with_field("config", [&] {
    board.config.pool = choose_pool(call, permissions, board.config.pool, board.config.agent_id);
    settle_runtime(call, board.config);
  });
  board.fingerprint = fingerprint_of(board);
  board.launch_keys = launch_keys_of(call, body);

  LocatedPaths located = locate_allowed(services, call, board);
  for (Source& source : board.sources) source.location = located.locations[source.uri];
  const Receipt receipt = services.control.call(event::Launch{board, reuse, is_named});
  if (!receipt.former_name.empty()) {
    notes.push_back(fmt::format("its name was {} until now", quote(receipt.former_name)));
    call.audit("board.rename", label_of(*call.directory().board_for(call.caller, receipt.board_id)),
               "from " + receipt.former_name);
  }
  call.audit("board.launch", label_of(*call.directory().board_for(call.caller, receipt.board_id)),
             uris_of(board.sources) + (receipt.reused ? " (reused)" : ""));
  return started(call, receipt, located.warnings, notes);
}

http::Response get_board(const Call& call) {
  const BoardPtr board = call.board();
  Json body = described(call, *board);
  body["sources"] = source_statuses(*board);
  return reply(body);
}

http::Response rename_board(const BoardServices& services, const Call& call) {
  const Setting body = call.body();
  body.allow_keys({"name", "description"});
  event::Rename rename{call.board()->id, call.user().name};
  if (body["name"].present()) rename.name = with_field("name", [&] { return read_board_name(body["name"]); });
  if (body["description"].present())
    rename.description =
        with_field("description", [&] { return read_board_description(body["description"]); });
  const Receipt receipt = services.control.call(std::move(rename));
  if (!receipt.former_name.empty())
    call.audit("board.rename", label_of(*call.board()), "from " + receipt.former_name);
  return get_board(call);
}

http::Response kill_board(const BoardServices& services, const Call& call) {
  const BoardPtr board = call.board();
  services.control.call(event::Kill{board->id, call.user().name});
  call.audit("board.kill", label_of(*board));
  return reply({{"tensorboard", board_object(call, *call.board())}});
}

http::Response restart_board(const BoardServices& services, const Call& call) {
  const BoardPtr board = call.board();
  const LocatedPaths located = locate_allowed(services, call, *board);
  const Receipt receipt =
      services.control.call(event::Restart{board->id, call.user().name, located.locations});
  call.audit("board.restart", label_of(*board));
  return started(call, receipt, located.warnings);
}

http::Response set_priority(const BoardServices& services, const Call& call) {
  const Setting body = call.body();
  body.allow_keys({"priority"}, {"tensorboardId"});
  std::ignore = body["priority"].required_text();
  services.control.call(event::SetPriority{call.board()->id, body["priority"].integer(0, 1, 99)});
  return get_board(call);
}

http::Response delete_board(const BoardServices& services, const Call& call) {
  const BoardPtr board = call.board();
  if (board->keeps_upload()) {
    throw Error(Code::FailedPrecondition,
                "this board may keep the only copy of its logs; `tbhub uploads delete {}` deletes both",
                shell_word(board->name));
  }
  remove_board(services, call, *board);
  return empty_reply();
}

http::Response get_usage(const BoardServices& services, const Call& call) {
  const BoardPtr board = call.board();
  const Allocation& allocation = board->gateway ? *board->routed() : board->current();
  protocol::Usage usage;
  if (board->gateway) {
    const protocol::Measure question{.allocation_id = allocation.id()};
    usage = services.links.ask({{allocation.agent_id, question}}, kMeasureTimeout)[allocation.agent_id].usage;
  }
  if (usage.memory_bytes <= 0) return reply({{"usage", nullptr}});
  return reply({{"usage",
                 {{"allocationId", allocation.id()},
                  {"time", format_time(now())},
                  {"memory", usage.memory_bytes},
                  {"memoryLimit", allocation.memory_limit},
                  {"cpuSeconds", static_cast<double>(usage.cpu_us) / 1e6},
                  {"cpuLimit", call.policy().defaults.cpus}}}});
}

}  // namespace

RouteTable<BoardServices> board_lifecycle_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"POST", "/api/v1/tensorboards", Editor, AskAgent, RetryWithKey}, launch_board},
      {{"GET", "/api/v1/tensorboards/{id}", Viewer, Live, Retry}, get_board},
      {{"PATCH", "/api/v1/tensorboards/{id}", Editor, Worker, Retry}, rename_board},
      {{"DELETE", "/api/v1/tensorboards/{id}", Editor, Worker, Fail}, delete_board},
      {{"POST", "/api/v1/tensorboards/{id}/kill", Editor, Worker, Retry}, kill_board},
      {{"POST", "/api/v1/tensorboards/{id}/restart", Editor, AskAgent, Retry}, restart_board},
      {{"POST", "/api/v1/tensorboards/{id}/set_priority", Editor, Worker, Retry}, set_priority},
      {{"GET", "/api/v1/tensorboards/{id}/usage", Viewer, AskAgent, Retry}, get_usage},
      {{"POST", "/api/v1/experiments/{id}/tensorboard", Viewer, AskAgent, Retry}, open_experiment_board},
      {{"GET", "/experiments/{id}/tensorboard", Viewer, AskAgent, Retry}, visit_experiment_board},
  };
}

}  // namespace tbhub::master
