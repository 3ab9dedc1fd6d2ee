#include "agent/app/agent.hpp"

#include "agent/app/gauges.hpp"
#include "agent/drivers/container.hpp"
#include "agent/modes/mode.hpp"
#include "agent/sync/stores/bucket.hpp"
#include "common/base/version.hpp"
#include "common/http/server.hpp"

namespace tbhub::agent {
namespace {

/// Under another ID or runtime, the agent would not find its containers, and they would run for ever.
void require_same_identity(const Config& config) {
  const Path file = config.state_dir / "identity";
  const auto has_any = [](const Path& folder) { return exists(folder) && !is_empty(folder); };
  const std::string identity = fmt::format("agent {} with the {} runtime", config.id, config.runtime);
  if (exists(file) && (has_any(boards_folder(config.state_dir)) || has_any(ranks_folder(config.state_dir))) &&
      read_file(file) != identity) {
    throw Error(Code::FailedPrecondition,
                "{} holds boards or jobs of {}; start it that way and kill them, before you change either",
                config.state_dir.string(), read_file(file));
  }
  update_file(file, identity, Durability::Synced);
}

Fd claim_state(Config& config) {
  Path& state_dir = config.state_dir;
  make_private_directory(state_dir);
  state_dir = std::filesystem::canonical(state_dir);
  Fd lock = try_lock(state_dir / "lock");
  if (!lock)
    throw Error(Code::FailedPrecondition, "another agent is using {}; give each its own state_dir",
                state_dir.string());
  require_same_identity(config);
  return lock;
}

}  // namespace

/// The members are in the order in which they depend on each other.
struct Agent::Parts {
  explicit Parts(Config given) : config(std::move(given)) {}

  protocol::Hello hello() const {
    protocol::Hello hello = mode->hello();
    protocol::AgentInfo& info = hello.info;
    info.version = version();
    info.pool = config.pool;
    info.runtime = config.runtime;
    if (config.memory_bytes > 0) info.memory_bytes = config.memory_bytes;
    info.shared_roots = config.shared_roots;
    info.local_roots = config.local_roots;
    info.gateway_host = config.gateway_host;
    hello.sent_at_us = to_micros(system_time());
    return hello;
  }

  http::Response answer_monitor(const http::Request& request) {
    if (request.path() == "/healthz") return http::json_response(R"({"status":"ok"})");
    if (request.path() != "/metrics") throw Error(Code::NotFound, "this port serves /metrics and /healthz");
    std::vector<metrics::Gauge> readings = gauges.readings(now());
    readings.push_back({"agent_connected", "Whether it is connected to a master.", link.is_up() ? 1.0 : 0.0});
    return {.headers = {{"Content-Type", metrics::kMediaType}}, .body = metrics::render(std::move(readings))};
  }

  Config config;
  Fd lock = claim_state(config);
  std::string key = config.key.empty() ? read_or_create_secret(config.state_dir / "key") : config.key;
  Link link{config.masters, {config.id, config.pool, config.token, key}, config.state_dir};
  Gauges gauges;
  std::unique_ptr<Mode> mode = make_mode({config, key, link, [this](const protocol::AgentMessage& message) {
                                            gauges.note_sent(message);
                                            link.send(message);
                                          }});
  std::unique_ptr<http::Server> monitor;
};

Agent::Agent(Config config) : parts_(std::make_unique<Parts>(std::move(config))) {
  Parts& parts = *parts_;
  if (!parts.config.metrics) return;
  count_store_requests(0);
  parts.monitor = std::make_unique<http::Server>(*parts.config.metrics, 1);
  parts.monitor->start([&parts](http::Request& request) { return parts.answer_monitor(request); });
}

Agent::~Agent() = default;

void Agent::run(const std::stop_token& stop) {
  Parts& parts = *parts_;
  parts.link.run({.hello = [&parts] { return parts.hello(); },
                  .receive =
                      [&parts](const protocol::MasterMessage& message) {
                        parts.gauges.note_received(message);
                        parts.mode->receive(message);
                      },
                  .lost = [&parts] { parts.mode->lose_link(); }},
                 stop);
}

void prepare_pod() { make_pod_folders(); }

}  // namespace tbhub::agent
