#include "master/app/master.hpp"

#include "common/base/crypto.hpp"
#include "common/metrics/metrics.hpp"
#include "common/protocol/enrolment.hpp"
#include "common/protocol/feed.hpp"
#include "common/protocol/link.hpp"
#include "master/api/dispatcher.hpp"
#include "master/app/activity_saver.hpp"
#include "master/app/encryption.hpp"
#include "master/app/janitor.hpp"
#include "master/proxy/forwarder.hpp"
#include "master/proxy/proxy.hpp"

namespace tbhub::master {
namespace {

constexpr std::size_t kDownloadThreads = 8;
constexpr std::size_t kApiThreads = 16;
constexpr std::size_t kThreadsPerUser = 4;
constexpr std::size_t kMaxWaitingCalls = 4096;
constexpr Duration kDoubtLimit = 1s;
constexpr Duration kLeaderDrainLimit = 2s;
constexpr Duration kDrainLimit = 10s;

/// The configured secret, or one kept in a file: the log may say where a secret is, never what.
std::string secret_or_generated(const std::string& configured, const Path& file, std::string_view key) {
  if (!configured.empty()) return configured;
  make_private_directory(file.parent_path());
  log::info("security.{} is not set, so the one in {} is used", key, file.string());
  return read_or_create_secret(file);
}

/// A token that the master makes up also names the authority, which an agent then need not be convinced of.
std::string agent_secret_of(const Config& config, const Authority& authority) {
  const Path file = config.state_dir / "agent-token";
  protocol::AgentToken token =
      protocol::AgentToken::parse(secret_or_generated(config.agent_token, file, "agent_token"));
  if (config.agent_token.empty() &&
      std::exchange(token.authority, authority.fingerprint()) != authority.fingerprint())
    replace_file(file, token.text() + "\n", Durability::Synced);
  return token.secret;
}

bool is_for_agents(std::string_view path) {
  return path == protocol::kAuthorityPath || path == protocol::kProofPath || path == protocol::kLinkPath ||
         path == protocol::kFeedPath || path == protocol::kVisibilityPath;
}

/// The first admin, and the workspaces that the identity provider's groups lead to.
void found_organisation(const Config& config, Accounts& accounts) {
  try {
    if (accounts.organisation()->users.empty()) {
      const std::string password = secret_or_generated(
          config.initial_user_password, config.state_dir / "admin-password", "initial_user_password");
      require_long_enough(password, "security.initial_user_password");
      accounts.add_user({.name = std::string(kAdminName),
                         .admin = true,
                         .password_hash = hash_password(prehash(password))});
    }
    for (const GroupRule& rule : config.oidc.groups) {
      if (accounts.organisation()->workspace_named(rule.workspace) == nullptr)
        accounts.save_workspace({.name = rule.workspace});
    }
  } catch (const Error& error) {
    if (error.code() != Code::AlreadyExists) throw;
    log::debug("another master is starting too: {}", error.what());
  }
}

void count_proxied(int status, Duration taken) {
  const auto counter = [](const char* code) {
    return metrics::Counter("proxy_requests_total", "Requests to boards.", {"code", code});
  };
  static const std::array counters{counter("1xx"), counter("2xx"), counter("3xx"), counter("4xx"),
                                   counter("5xx")};
  static const metrics::Histogram latency("proxy_latency_seconds",
                                          "From a request to a board until the head of its response.");
  if (status == 0) return;
  counters.at(static_cast<std::size_t>(std::clamp(status / 100, 1, 5) - 1)).add();
  latency.observe(taken);
}

void warn_of_gaps(const Config& config) {
  if (config.policy.allowed_paths.empty())
    log::warning("security.allowed_paths is empty, so no board can be launched on a path");
  const Site& site = config.site;
  if (!site.board_domain.empty() && site.external_url.empty() &&
      !http::is_loopback(http::host_of(site.board_domain)))
    log::warning("without external_url, a bookmark of a board's own host cannot lead back to the login");
}

}  // namespace

/// In the order that they depend on each other.
struct Master::Parts {
  explicit Parts(Config given) : config(std::move(given)) {}
  Parts(const Parts&) = delete;
  ~Parts() { control.stop(); }  // before the links, which it calls

  http::Action answer(http::Request& request) {
    try {
      http::Action action = route(request);
      if (auto* response = std::get_if<http::Response>(&action))
        return forwarder.marked(std::move(*response));
      if (auto* handle = std::get_if<http::Handle>(&action)) {
        handle->run = [this, run = std::move(handle->run)](http::Request whole,
                                                           const http::Respond& respond) {
          run(std::move(whole),
              [this, respond](http::Response response) { respond(forwarder.marked(std::move(response))); });
        };
      }
      return action;
    } catch (const Error& error) {
      return forwarder.marked(http::error_response(error));
    }
  }

  http::Action answer_agent(http::Request& request) {
    if (!is_for_agents(request.path()) || !config.site.label_of(request).empty())
      throw Error(Code::NotFound, "the tunnel leads only to the routes for agents");
    return answer(request);
  }

  http::Action route(http::Request& request) {
    // The master that the viewer came to does the counting.
    if (Forwarder::is_from_peer(request)) request.observer = [](int /*status*/, Duration /*taken*/) {};
    if (!forwarder.receive(request))
      return http::untouched(Error(Code::Unavailable, "this master does not lead; try again shortly"));
    http::believe_forwarded(request, config.trusted_proxies);
    if (request.is_exposed) {
      if (std::optional<http::Response> answer = turn_away(request, config)) return std::move(*answer);
    }
    const std::string label = config.site.label_of(request);
    const std::string_view path = label.empty() ? request.path() : "";
    if (path == "/healthz" || path == "/readyz" || path == "/metrics" || path == protocol::kAuthorityPath)
      return dispatcher.route(request);
    if (path == protocol::kTunnelPath)
      return http::OpenTunnel{authority.for_agents(),
                              [this](http::Request& inner) { return answer_agent(inner); }};
    if (request.observer == nullptr &&
        (label.empty() ? Proxy::serves(request.target) : label != kStaticLabel))
      request.observer = count_proxied;
    // Right after a pause, it would let in whoever was shut out meanwhile.
    if (standing.is_in_doubt(request.received_at) && now() < request.received_at + kDoubtLimit)
      return http::Hold{now() + 10ms};
    if (standing.epoch() == 0) {
      if (forwarder.knows_best()) {
        if (std::optional<http::Relay> relay = proxy.route_directly(request, label)) return std::move(*relay);
      }
      if (std::optional<http::Action> action = forwarder.route(request)) return std::move(*action);
    }
    if (label.empty())
      return Proxy::serves(request.target) ? proxy.route_at_master(request) : dispatcher.route(request);
    if (request.target.starts_with(kSharedAssetPath)) return dispatcher.route(request);
    if (label != kStaticLabel) return proxy.route_at_own_host(request, label);
    if (request.target.starts_with("/static/")) return dispatcher.route(request);
    throw Error(Code::NotFound, "this host serves only the files that boards share");
  }

  [[nodiscard]] Peer self() const {
    const std::string& bound = config.listen.host;
    const bool is_on_all = bound.empty() || bound == "0.0.0.0" || bound == "::";
    const std::string& usual = is_on_all ? store.local_address() : bound;
    return {config.advertised_host.empty() ? usual : config.advertised_host, port,
            encryption.certificate->fingerprint(), peer_secret};
  }

  Config config;
  LivePolicy policy{config.policy};
  http::Server server{config.listen, config.threads};
  int port = server.port();
  std::string peer_secret = random_secret();
  StateStore store{config.db};
  std::string cluster_id = store.cluster_id();
  Authority authority{config.db};
  http::Encryption encryption = encryption_of(config, authority);
  Standing standing;
  Forwarder forwarder{standing, peer_secret};
  ConnectionPool database{config.db, [this] { return standing.has_database(); }};
  Accounts accounts{database};
  Credentials credentials{database, accounts, config.max_share_lifetime};
  LoginThrottles throttles;
  UserLoad load;
  IdentityProvider provider{config.oidc};
  Control control{store,
                  standing,
                  policy,
                  {[this](const Strings& ids) { accounts.reload(ids); },
                   [this](const Strings& digests) { credentials.reload(digests); }}};
  LogWriter logs{control, database};
  Links links{control,
              logs,
              policy,
              {.cluster_id = cluster_id,
               .token_secret = agent_secret_of(config, authority),
               .authority = authority.fingerprint(),
               .user_access = {config.allows_plain_http, config.site.has_own_certificate,
                               !config.site.external_url.empty()}}};
  std::optional<Locator> locator{std::in_place, links, control, policy, accounts};
  Refresher refresher{links, control.directory()};
  Assets assets;
  WorkerPool workers{kApiThreads, kMaxWaitingCalls, kThreadsPerUser};
  WorkerPool readers{kDownloadThreads, kMaxWaitingCalls, kThreadsPerUser};
  api::Services services{config,    policy,  cluster_id, random_uuid(), control,  accounts,  credentials,
                         throttles, load,    provider,   links,         *locator, refresher, assets,
                         database,  workers, readers,    forwarder,     authority};
  api::Dispatcher dispatcher{services};
  Doorway doorway{config.site, credentials, control.directory()};
  Proxy proxy{control, doorway, config.site, policy, refresher, assets, load};
  std::jthread janitor = start_janitor(config, policy, credentials, database, control);
  std::jthread activity_saver = start_activity_saver(database, control);
};

Master::Master(Config config) : parts_(std::make_unique<Parts>(std::move(config))) {
  Parts& parts = *parts_;
  parts.accounts.on_change([&parts](const OrganisationPtr& organisation) {
    parts.control.tell(event::OrganisationChanged{organisation});
  });
  warn_of_gaps(parts.config);
  count_proxied(0, {});  // so that the series begin at zero
  parts.control.start(
      {.self = [&parts] { return parts.self(); },
       .send = [&parts](const std::string& agent_id,
                        const protocol::MasterMessage& message) { parts.links.send(agent_id, message); },
       .stepped_down = [&parts] { parts.links.close_all(); }});
  found_organisation(parts.config, parts.accounts);
  parts.server.start([&parts](http::Request& request) { return parts.answer(request); }, parts.encryption);
  log::info("the cluster's authority has the fingerprint {}", parts.authority.fingerprint());
  log::info("the master listens on port {} of {}", port(),
            parts.config.listen.host.empty() ? "every address" : parts.config.listen.host);
}

Master::~Master() {
  parts_->services.is_stopping = true;
  std::this_thread::sleep_for(parts_->config.shutdown_delay);
  // Nobody else can reach a leader that has stopped accepting, so it hands over before long responses are
  // done.
  parts_->server.drain(kLeaderDrainLimit);
  parts_->activity_saver = {};
  parts_->control.resign();
  parts_->forwarder.note_resigned();
  parts_->server.drain(kDrainLimit);
  // Callers before what they call.
  parts_->control.stop();
  parts_->dispatcher.stop();
  parts_->doorway.stop();
  parts_->workers.stop();
  parts_->readers.stop();
  parts_->locator.reset();
  parts_->server.stop();
  log::info("the master has stopped");
}

void Master::reload(Policy policy) {
  const Policy& first = parts_->config.policy;
  // Agents have joined these pools, and browsers know these origins.
  policy.pools = first.pools;
  policy.pool_limits = first.pool_limits;
  policy.default_pool = first.default_pool;
  policy.default_priority = first.default_priority;
  policy.pack = first.pack;
  policy.isolates_boards = first.isolates_boards;
  parts_->control.tell(event::PolicyChanged{parts_->policy.replace(std::move(policy))});
}

int Master::port() const { return parts_->port; }

std::string Master::agent_token() const {
  return protocol::AgentToken{parts_->links.terms().token_secret, parts_->authority.fingerprint()}.text();
}

bool Master::has_connected_agent() const {
  return std::ranges::any_of(parts_->control.directory().agents(),
                             [](const AgentPtr& agent) { return agent->connected; });
}

std::string Master::admin_token(const std::string& previous) {
  using Kind = Credential::Kind;
  if (parts_->credentials.caller(previous, {Kind::Session, Kind::Token}).user) return previous;
  const OrganisationPtr organisation = parts_->accounts.organisation();
  for (const auto& [id, user] : organisation->users) {
    if (!user->admin || !user->active) continue;
    return parts_->credentials
        .issue({.kind = Kind::Token, .user_id = id, .description = "tbhub dev"}, std::chrono::years(10))
        .secret;
  }
  throw Error(Code::FailedPrecondition, "the database has no active admin");
}

void Master::put_boards_to_sleep(const std::string& why, Duration limit) {
  const Time deadline = now() + limit;
  // The database may be restarting, and the event is safe to repeat.
  for (;; std::this_thread::sleep_for(50ms)) {
    try {
      parts_->control.call(event::SleepAll{why});
      break;
    } catch (const Error& error) {
      if (error.code() != Code::Unavailable || now() >= deadline) throw;
    }
  }
  const auto at_rest = [](const BoardPtr& board) { return board->at_rest(); };
  const auto has_ended = [](const JobPtr& job) { return job->ended_at.has_value(); };
  const Directory& directory = parts_->control.directory();
  while (!(std::ranges::all_of(directory.boards(), at_rest) &&
           std::ranges::all_of(directory.jobs(), has_ended)) &&
         now() < deadline) {
    std::this_thread::sleep_for(10ms);
  }
}

}  // namespace tbhub::master
