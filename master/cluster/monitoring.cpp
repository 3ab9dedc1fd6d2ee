// What a master tells Prometheus.

#include "common/base/crypto.hpp"
#include "common/metrics/metrics.hpp"
#include "master/cluster/routes.hpp"

namespace tbhub::master {
namespace {

using Readings = std::vector<metrics::Gauge>;

/// Adds a count for each state, including the states with none.
void add_tally(Readings& readings, const std::string& name, std::string_view states, const Strings& found) {
  for (const std::string_view state : split(states, ' ')) {
    readings.push_back({name,
                        fmt::format("The {} in each state.", name),
                        static_cast<double>(std::ranges::count(found, state)),
                        {"state", std::string(state)}});
  }
}

const char* state_of(const Board& board, const Policy& policy) {
  if (board.at_rest()) return policy.is_asleep(board) ? "asleep" : "ended";
  if (board.routed() != nullptr) return "running";
  if (!board.current().active()) return "stopping";
  return board.current().state == AllocationState::Queued ? "queued" : "starting";
}

void add_cluster(Readings& readings, const Directory& directory, const Policy& policy) {
  Strings boards;
  Strings sources;
  const Time time = now();
  Time oldest = time;
  for (const BoardPtr& board : directory.boards()) {
    if (boards.emplace_back(state_of(*board, policy)) == "queued")
      oldest = std::min(oldest, board->current().not_before);
    if (board->routed() == nullptr) continue;
    for (const protocol::SourceStatus& source : board->source_statuses)
      sources.emplace_back(to_string(source.state));
  }
  Strings jobs;
  for (const JobPtr& job : directory.jobs()) jobs.push_back(lower(to_string(job->state())));
  Strings agents;
  for (const AgentPtr& agent : directory.agents()) {
    const char* link = agent->connected ? "connected" : "disconnected";
    agents.emplace_back(agent->enabled ? link : "disabled");
  }
  add_tally(readings, "boards", "queued starting running stopping asleep ended", boards);
  add_tally(readings, "sources", "syncing ok empty error", sources);
  add_tally(readings, "jobs", "queued starting running stopping succeeded failed cancelled", jobs);
  add_tally(readings, "agents", "connected disconnected disabled", agents);
  readings.push_back({"queue_oldest_seconds", "The longest that a queued board has waited.",
                      metrics::seconds(time - oldest)});
}

bool may_scrape(const http::Request& request, const Config& config) {
  const std::string& token = config.metrics_token;
  if (!token.empty() && secrets_equal(digest(request.bearer_token()), digest(token))) return true;
  return !request.is_forwarded && ((token.empty() && http::is_loopback(request.peer_address)) ||
                                   http::is_in_any(request.peer_address, config.metrics_networks));
}

http::Response get_metrics(const ClusterServices& services, const Call& call) {
  if (!may_scrape(call.request, services.config))
    throw Error(Code::Unauthenticated,
                "set security.metrics_token on the master, and give it as a bearer token");
  const LeaderState& leader_state = services.control.leader_state();
  const bool leads = leader_state.epoch() != 0;
  Readings readings{
      {"leader", "Whether this master leads.", leads ? 1.0 : 0.0},
      {"database_up", "Whether its database answers.", leader_state.has_database() ? 1.0 : 0.0}};
  if (leads) add_cluster(readings, call.directory(), call.policy());
  return {.headers = {{"Content-Type", metrics::kMediaType}}, .body = metrics::render(std::move(readings))};
}

}  // namespace

RouteTable<ClusterServices> monitoring_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"GET", "/metrics", Open, Health, Retry}, get_metrics},
  };
}

}  // namespace tbhub::master
