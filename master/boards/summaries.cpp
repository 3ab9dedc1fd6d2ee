// The routes that have trials' event files read. They are among the boards' because on Kubernetes a board
// does the reading.

#include "master/boards/summaries.hpp"

#include <nlohmann/json.hpp>

#include "master/boards/config/source_list.hpp"
#include "master/boards/making.hpp"
#include "master/experiments/lookup.hpp"
#include "master/experiments/views.hpp"
#include "master/http/replies.hpp"

namespace tbhub::master {
namespace {

/// Returns a copy for work that goes on after the reply. It holds none of the request's shares.
Call detached(const Call& call) {
  return {call.context,
          {.headers = call.request.headers, .peer_address = call.request.peer_address},
          call.caller,
          call.needed};
}

http::Response refresh_experiment(const BoardServices& services, const Call& call) {
  const Setting body = call.body();
  body.allow_keys({"wait"});
  const Duration wait = std::min(body["wait"].duration(kMaxSummaryWait, 0s), kMaxSummaryWait);
  const Experiment experiment =
      experiment_for(services.database, call, id_from(call.parameter, "experiment"));
  if (wait == 0s)
    return reply({{"done", false},
                  {"warnings", services.summariser.keep_fresh(refresh_request(services, call, experiment))}});
  const std::shared_future<Strings> problems =
      services.summariser.refresh(refresh_request(services, call, experiment));
  const bool is_done = problems.wait_for(wait) == std::future_status::ready;
  return reply({{"done", is_done}, {"warnings", is_done ? problems.get() : Strings()}});
}

ImportRequest read_import(const BoardServices& services, const Call& call) {
  const Setting body = call.body();
  body.allow_keys({"experiment", "experimentId", "workspace", "workspaceId", "source"});
  if (!body["source"].present()) body["source"].fail("name the folder or the URI that holds the runs");
  ImportRequest request{chosen_experiment(services.database, call, body),
                        with_field("source", [&] { return read_source(body["source"]); })};
  request.source.name.clear();
  const int workspace_id = request.experiment.workspace_id;
  with_field("source",
             [&] { call.permissions({call.user().id, workspace_id}).require_sources({request.source}); });
  request.open_board = [&services, later = detached(call), source = request.source, workspace_id] {
    return open_board_on(services, later, source, workspace_id).board_id;
  };
  request.close_board = [&services, later = detached(call)](const std::string& id) {
    if (const BoardPtr board = later.directory().board(id)) remove_board(services, later, *board);
  };
  return request;
}

http::Response import_experiment(const BoardServices& services, const Call& call) {
  const ImportRequest request = read_import(services, call);
  const std::string key = fmt::format("{} {}", call.user().id, call.request.body);
  const std::shared_future<ImportResult> future = services.summariser.import(key, detached(call), request);
  if (future.wait_for(kMaxSummaryWait) != std::future_status::ready) return reply({{"done", false}});
  services.summariser.collect_import(key);
  const ImportResult& result = future.get();
  const Experiment experiment = experiment_for(services.database, call, result.experiment_id);
  return reply({{"done", true},
                {"experiment", experiment_object(call, experiment)},
                {"added", result.added},
                {"known", result.known},
                {"warnings", result.warnings}});
}

}  // namespace

Summariser::Request refresh_request(const BoardServices& services, const Call& call,
                                    const Experiment& experiment) {
  return {.experiment_id = experiment.id,
          .user_id = call.user().id,
          .open_board = [&services, later = detached(call), experiment] {
            return open_board_of(services, later, experiment).board_id;
          }};
}

RouteTable<BoardServices> summary_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"POST", "/api/v1/experiments/import", Editor, AskAgent, Retry}, import_experiment},
      {{"POST", "/api/v1/experiments/{id}/refresh", Viewer, AskAgent, Retry}, refresh_experiment},
  };
}

}  // namespace tbhub::master
