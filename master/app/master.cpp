#include "master/app/master.hpp"

#include "common/base/crypto.hpp"
#include "master/api/dispatcher.hpp"
#include "master/proxy/proxy.hpp"

namespace tbhub::master {
namespace {

constexpr std::size_t kApiThreads = 16;
constexpr std::size_t kMaxWaitingCalls = 4096;

/// The configured secret, or one kept in a file: the log may say where a secret is, never what.
std::string secret_or_generated(const std::string& configured, const Path& file, std::string_view key) {
  if (!configured.empty()) return configured;
  make_private_directory(file.parent_path());
  log::info("security.{} is not set, so the one in {} is used", key, file.string());
  return read_or_create_secret(file);
}

}  // namespace

/// In the order that they depend on each other.
struct Master::Parts {
  explicit Parts(Config given) : config(std::move(given)) {}

  Config config;
  http::Server server{config.listen, config.threads};
  StateStore store{config.db};
  std::string cluster_id = store.cluster_id();
  ConnectionPool database{config.db};
  Accounts accounts{database};
  Control control{store, config.policy};
  Links links{control, config.policy,
              secret_or_generated(config.agent_token, config.state_dir / "agent-token", "agent_token"),
              cluster_id};
  std::optional<Locator> locator{std::in_place, links, control};
  Refresher refresher{links, control.directory()};
  Assets assets;
  WorkerPool workers{kApiThreads, kMaxWaitingCalls};
  api::Services services{config,   cluster_id, random_uuid(), control,  accounts, links,
                         *locator, refresher,  assets,        database, workers};
  api::Dispatcher dispatcher{services};
  Proxy proxy{control, accounts, config.policy, refresher, assets};
};

Master::Master(Config config) : parts_(std::make_unique<Parts>(std::move(config))) {
  Parts& parts = *parts_;
  if (parts.accounts.users().empty()) {
    const std::string password =
        secret_or_generated(parts.config.initial_user_password, parts.config.state_dir / "admin-password",
                            "initial_user_password");
    parts.accounts.add_user({.name = std::string(kAdminName), .admin = true}, prehash(password));
  }
  if (parts.config.policy.allowed_paths.empty()) {
    log::warning("security.allowed_paths is empty, so no board can be launched on a path");
  }
  parts.control.start([&parts](const std::string& agent_id, const protocol::MasterMessage& message) {
    parts.links.send(agent_id, message);
  });
  parts.server.start([&parts](http::Request& request) {
    return Proxy::serves(request.target) ? parts.proxy.route(request) : parts.dispatcher.route(request);
  });
  log::info("the master listens on port {} of {}", port(),
            parts.config.listen.host.empty() ? "every address" : parts.config.listen.host);
}

Master::~Master() {
  // Callers before what they call.
  parts_->dispatcher.stop();
  parts_->workers.stop();
  parts_->locator.reset();
  parts_->server.stop();
  parts_->control.stop();
  log::info("the master has stopped");
}

int Master::port() const { return parts_->server.port(); }

bool Master::has_connected_agent() const {
  return std::ranges::any_of(parts_->control.directory().agents(),
                             [](const AgentPtr& agent) { return agent->connected; });
}

std::string Master::admin_token(const std::string& previous) {
  Accounts& accounts = parts_->accounts;
  if (accounts.user_with_token(previous)) return previous;
  const std::vector<UserPtr> users = accounts.users();
  const auto admin =
      std::ranges::find_if(users, [](const UserPtr& user) { return user->admin && user->active; });
  if (admin == users.end()) throw Error(Code::FailedPrecondition, "the database has no active admin");
  return accounts.open_session(**admin, std::chrono::years(10));
}

void Master::put_boards_to_sleep(const std::string& why, Duration limit) {
  const Time deadline = now() + limit;
  parts_->control.call(event::SleepAll{why});
  const auto at_rest = [](const BoardPtr& board) { return board->at_rest(); };
  while (!std::ranges::all_of(parts_->control.directory().boards(), at_rest) && now() < deadline) {
    std::this_thread::sleep_for(10ms);
  }
}

}  // namespace tbhub::master
