#include "master/app/master.hpp"

#include "common/base/crypto.hpp"
#include "common/protocol/enrolment.hpp"
#include "master/accounts/access.hpp"
#include "master/accounts/first_start.hpp"
#include "master/app/features.hpp"
#include "master/boards/activity_saver.hpp"
#include "master/boards/retention.hpp"
#include "master/cluster/agent_token.hpp"
#include "master/cluster/encryption.hpp"
#include "master/config/unsafe.hpp"
#include "master/core/control/janitor.hpp"
#include "master/core/tables/task_history.hpp"
#include "master/http/dispatcher.hpp"
#include "master/jobs/retention.hpp"
#include "master/proxy/forwarder.hpp"
#include "master/proxy/proxy.hpp"
#include "master/proxy/router.hpp"

namespace tbhub::master {
namespace {

constexpr Duration kLeaderDrainTimeout = 2s;
constexpr Duration kDrainTimeout = 10s;

}  // namespace

/// Each part is declared after the parts that it uses.
struct Master::Parts {
  explicit Parts(Config given) : config(std::move(given)) {}
  Parts(const Parts&) = delete;
  ~Parts() { control.stop(); }  // before the links, which it calls

  std::vector<RetentionRule> retention_rules() {
    return {{config.audit_retention, [this](Time before) { return AuditTable(database).prune(before); }},
            {config.log_retention, [this](Time before) { return LogTables(database).prune(before); }},
            {config.log_retention, [this](Time before) { return TaskHistory(database).prune(before); }},
            {config.job_retention, [this](Time before) { return prune_jobs(database, control, before); }},
            {config.dead_board_retention,
             [this](Time before) { return prune_boards(*policy, database, control, before); }}};
  }

  [[nodiscard]] Peer self() const {
    const std::string& bound = config.listen.host;
    const bool is_on_all = bound.empty() || bound == "0.0.0.0" || bound == "::";
    const std::string& default_host = is_on_all ? tables.local_address() : bound;
    return {config.advertised_host.empty() ? default_host : config.advertised_host, port,
            encryption.certificate->fingerprint(), peer_secret};
  }

  Config config;
  Site site{config.site};
  LivePolicy policy{config.policy};
  http::Server server{config.listen, config.threads};
  int port = server.port();
  std::string peer_secret = random_secret();
  StateTables tables{config.db};
  std::string cluster_id = tables.cluster_id();
  Authority authority{config.db};
  http::Encryption encryption = encryption_of(config, authority);
  LeaderState leader_state;
  Forwarder forwarder{leader_state, peer_secret};
  ConnectionPool database{config.db, [this] { return leader_state.has_database(); }};
  Accounts accounts{database};
  CredentialRegistry credentials{database, accounts, config.shares};
  LoginThrottles throttles;
  UserLoad load;
  IdentityProvider provider{config.oidc};
  Control control{tables,
                  leader_state,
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
  std::optional<PathLocator> locator{std::in_place, links, control, policy, accounts};
  Refresher refresher{links, control.directory()};
  Assets assets;
  WorkerPools pools;
  std::atomic<bool> is_stopping = false;
  WorkloadCache workloads;
  AccountAccess access{site, accounts, credentials, database};
  CallContext context{cluster_id, site, policy, control.directory(), access};
  SummaryFetcher fetcher{links, refresher, control.directory()};
  Summariser summariser{{context, database, control, links, refresher, fetcher}};
  UploadStorage upload_storage{database, links, refresher, control.directory(), policy};
  Snapshotter snapshotter{control, database, upload_storage, policy};
  BoardServices board_services{control, database, links, *locator, summariser, credentials, config.shares};
  Features features{
      .accounts = {accounts, credentials, throttles, provider, database, config.oidc,
                   config.max_token_lifetime},
      .boards = board_services,
      .cluster = {config, control, database, authority, is_stopping,
                  [this] { return forwarder.is_leader_unreachable(); }},
      .determined = {database, refresher, workloads, config.oidc, config.cluster_name, random_uuid()},
      .experiments = {control, database, links, *locator, refresher, pools.general,
                      std::bind_front(&SummaryFetcher::has_reader, &fetcher)},
      .jobs = {control, database, links, *locator, refresher, load, pools.downloads},
      .logs = {database, load, pools.general},
      .proxy = {assets},
      .uploads = {board_services, upload_storage, snapshotter}};
  Dispatcher dispatcher{bound_routes(features), error_style(), context, leader_state, load, pools};
  BoardAuth board_auth{site, credentials, control.directory()};
  Proxy proxy{control, board_auth, site, policy, refresher, assets, load};
  Router router{config, site, leader_state, authority, links, forwarder, proxy, dispatcher};
  std::jthread janitor =
      start_janitor(leader_state, [this] { credentials.drop_expired(); }, retention_rules());
  std::jthread activity_saver = start_activity_saver(database, control);
};

Master::Master(Config config) : parts_(std::make_unique<Parts>(std::move(config))) {
  Parts& parts = *parts_;
  parts.accounts.on_change([&parts](const OrganisationPtr& organisation) {
    parts.control.tell(event::OrganisationChanged{organisation});
  });
  warn_of_gaps(parts.config);

  parts.control.start(
      {.self = [&parts] { return parts.self(); },
       .send = [&parts](const std::string& agent_id,
                        const protocol::MasterMessage& message) { parts.links.send(agent_id, message); },
       .stepped_down = [&parts] { parts.links.close_all(); }});
  create_initial_accounts(parts.config, parts.accounts);
  parts.server.start([&parts](http::Request& request) { return parts.router.answer(request); },
                     parts.encryption);
  log::info("the cluster's authority has the fingerprint {}", parts.authority.fingerprint());
  log::info("the master listens on port {} of {}", port(),
            parts.config.listen.host.empty() ? "every address" : parts.config.listen.host);
}

Master::~Master() {
  parts_->is_stopping = true;
  std::this_thread::sleep_for(parts_->config.shutdown_delay);
  // A leader that has stopped accepting connections is unreachable, so it resigns before long responses are
  // done.
  parts_->server.drain(kLeaderDrainTimeout);
  parts_->activity_saver = {};
  parts_->control.resign();
  parts_->forwarder.note_resigned();
  parts_->server.drain(kDrainTimeout);
  // Each part stops before the parts that it calls.
  parts_->control.stop();
  parts_->summariser.stop();
  parts_->snapshotter.stop();
  parts_->dispatcher.stop();
  parts_->board_auth.stop();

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
      if (!is_transient(error) || now() >= deadline) throw;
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
