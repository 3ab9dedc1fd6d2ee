#include "cli/doctor/checks.hpp"

#include <netdb.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "agent/drivers/kubernetes/api.hpp"
#include "agent/drivers/registry/registry.hpp"
#include "agent/sync/stores/bucket.hpp"
#include "common/base/crypto.hpp"
#include "common/base/pause.hpp"
#include "common/base/thread.hpp"
#include "common/base/version.hpp"
#include "common/http/authority.hpp"
#include "common/http/certificate.hpp"
#include "common/http/tunnel.hpp"
#include "common/protocol/enrolment.hpp"
#include "common/protocol/link.hpp"
#include "master/config/unsafe.hpp"
#include "master/core/database/migrations.hpp"

namespace tbhub::cli {
namespace {

constexpr Duration kAnswerTimeout = 5s;
constexpr Duration kStoreTimeout = 20s;

/// A private folder that is deleted with this object.
struct TemporaryFolder {
  TemporaryFolder() { make_private_directory(path); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
  Path path = std::filesystem::temp_directory_path() / ("tbhub-doctor-" + random_uuid());
};

std::string resolve(const std::string& host) {
  // Browsers resolve loopback names themselves.
  if (http::is_loopback(host)) return host + " is this machine";
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, nullptr, &found); error != 0)
    throw Error(Code::NotFound, "{} has no address: {}", host, gai_strerror(error));
  freeaddrinfo(found);
  return host + " has an address";
}

void check_database(Findings& findings, const master::DatabaseConfig& config) {
  Json facts;
  const bool answers =
      findings.check("database", "Check the config's `db`, that PostgreSQL runs, and its pg_hba.conf.", [&] {
        master::Connection connection(config);
        facts =
            connection
                .query(
                    R"(SELECT json_build_object('time', extract(epoch FROM clock_timestamp()), 'fsync', current_setting('fsync'),
      'is_standby', pg_is_in_recovery(), 'has_schema', to_regclass('schema_migrations') IS NOT NULL))")
                .at(0);
        facts["offset"] = std::llround(facts["time"].get<double>() * 1e6) - to_micros(system_time());
        facts["version"] =
            facts["has_schema"].get<bool>()
                ? connection.query("SELECT coalesce(max(version), 0) FROM schema_migrations").at(0)
                : Json(0);
        if (facts["is_standby"].get<bool>())
          throw Error(Code::FailedPrecondition, "{} is a standby, which takes no writes", config.host);
        return fmt::format("{} on {}", config.name, config.host);
      });
  if (!answers) return;
  findings.check("schema", "Upgrade this tbhub.", [version = facts["version"].get<std::size_t>()] {
    if (version > master::latest_schema_version())
      throw Error(Code::FailedPrecondition, "version {} is a later release's", version);
    return fmt::format(
        "version {}{}", version,
        version < master::latest_schema_version() ? ", which the master will migrate as it starts" : "");
  });
  if (facts["fsync"] != "on")
    findings.warn("database", "fsync is off, so a power cut can destroy it",
                  "Set fsync = on in postgresql.conf.");
  findings.check_clock("the database", Duration(facts["offset"].get<std::int64_t>()));
}

void check_stores(Findings& findings, const std::vector<protocol::Store>& stores) {
  if (stores.empty()) return;
  if (agent::find_rclone("").empty())
    return findings.warn("stores", "not checked, as this machine has no rclone",
                         "Run this where an agent runs, with --master-config.");
  const TemporaryFolder scratch;
  const auto rclone = std::make_shared<agent::SharedRclone>("", scratch.path);
  for (const protocol::Store& store : stores) {
    // A prefix may end within a name, or stand for each user's own.
    const std::string fixed = store.prefix.substr(0, store.prefix.find(master::kUserPlaceholder));
    const std::size_t bucket = fixed.find("://") + 3;
    const std::size_t end = fixed.rfind('/');
    if (end < bucket && (fixed != store.prefix || fixed.size() == bucket)) {
      findings.warn("store " + store.prefix, "not checked, as it names no one bucket",
                    "Start a board on one of its buckets.");
      continue;
    }
    findings.check("store " + store.prefix,
                   "Check its endpoint_url and credentials in `stores`; see docs/operator/stores.md.", [&] {
                     std::stop_source timeout;
                     const std::jthread timer =
                         start_thread("the timer of a check", [&timeout](const std::stop_token& stop) {
                           if (pause(stop, kStoreTimeout)) timeout.request_stop();
                         });
                     agent::Bucket(rclone, store, end < bucket ? fixed : fixed.substr(0, end))
                         .list({}, timeout.get_token());
                     return "it can be listed";
                   });
  }
}

void check_driver(Findings& findings, const agent::DriverType& driver, const agent::Config& config) {
  agent::DriverHealth health;
  findings.check("runtime", driver.fix, [&] {
    health = driver.check(agent::driver_settings(config));
    return health.summary;
  });
  if (health.warning) findings.warn("runtime", health.warning->risk, health.warning->fix);
}

void check_runtime(Findings& findings, const agent::Config& config) {
  if (const agent::DriverType* driver = agent::find_driver_type(config.runtime))
    return check_driver(findings, *driver, config);
  findings.check(
      "runtime", "Check the config's `kubernetes`, and the agent's Role; see docs/operator/kubernetes.md.",
      [&config] {
        const TemporaryFolder scratch;
        if (const Strings missing = agent::kubernetes::Api(config.kubernetes, scratch.path).missing_rights();
            !missing.empty())
          throw Error(Code::PermissionDenied, "Kubernetes does not let it {}", join(missing, ", "));
        return "Kubernetes lets it run pods";
      });
}

void check_tunnel(Findings& findings, const http::Address& master, const Path& pin) {
  findings.check(
      "tunnel to " + master.url(),
      "A proxy there must pass WebSockets, and the master must be of the agent's cluster; see "
      "docs/operator/network.md.",
      [&] {
        const TemporaryFolder scratch;
        const bool is_enrolled = access(pin.c_str(), R_OK) == 0;
        const http::Address inner{
            .host = master.host,
            .port = master.port,
            .tls = true,
            .trust = is_enrolled ? http::Trust{.ca_file = pin} : http::Trust{.skip_verify = true},
            .tunnel = std::make_shared<http::Tunnel>(master, std::string(protocol::kTunnelPath),
                                                     scratch.path / "tunnel.sock")};
        const http::Response response =
            http::fetch(inner, {.target = std::string(protocol::kAuthorityPath)}, {kAnswerTimeout});
        return "the cluster's authority has the fingerprint " + http::fingerprint_in(response.body);
      });
}

void check_listed_agent(Findings& findings, const Json& agent, const std::string& masters_version,
                        bool tries_gateway) {
  const std::string name = "agent " + agent.at("id").get<std::string>();
  const bool awaits_upgrade = agent.value("awaitsUpgrade", false);
  const bool is_connected = findings.check(
      name,
      awaits_upgrade ? "Run the master's release on it."
                     : "Start it and read its log; if it has gone for good, run `tbhub agent forget`.",
      [&] {
        if (awaits_upgrade)
          throw Error(Code::Unavailable, "it speaks another protocol version than the master");
        if (!agent.at("connected").get<bool>()) throw Error(Code::Unavailable, "it is not connected");
        return "connected";
      });
  if (!is_connected) return;
  if (!agent.at("enabled").get<bool>())
    findings.warn(name, "it takes no boards", "Run `tbhub agent enable`.");
  if (agent.at("version") != masters_version)
    findings.warn(
        name, fmt::format("it is release {}, and the master {}", agent.value("version", ""), masters_version),
        "Finish the upgrade.");
  findings.check_clock(name, Duration(std::llround(agent.value("clockOffset", 0.0) * 1e6)));
  if (!tries_gateway || agent.value("gatewayPort", 0) == 0) return;
  findings.check("gateway of " + name,
                 "Open its gateway.port to the masters, or correct its gateway.advertised_host.", [&agent] {
                   const http::Address address{.host = agent.at("addresses").at(0),
                                               .port = agent.at("gatewayPort"),
                                               .tls = agent.at("gatewayTls"),
                                               .trust = {.skip_verify = true}};
                   http::fetch(address, {.target = "/"}, {kAnswerTimeout});
                   return address.authority() + " answers";
                 });
}

}  // namespace

void check_master(Findings& findings, const master::Config& config) {
  for (const UnsafeChoice& choice : master::unsafe_choices(config))
    findings.warn("master's safety", choice.risk, choice.fix);
  if (config.policy.allowed_paths.empty() && config.policy.stores.empty())
    findings.warn("master's config", "no path and no store is allowed",
                  "Set security.allowed_paths or stores.");
  if (!config.tls_cert.empty()) {
    findings.check("certificate", "Correct security.tls.", [&config] {
      http::Certificate::from_files(config.tls_cert, config.tls_key);
      return config.tls_cert.string();
    });
  }
  check_database(findings, config.db);
  std::vector<protocol::Store> stores = config.policy.stores;
  for (const master::ServiceAccount& account : config.policy.jobs.service_accounts)
    stores.insert(stores.end(), account.stores.begin(), account.stores.end());
  if (const protocol::Store& usual = config.policy.default_storage_store;
      !usual.prefix.empty() && !contains(stores, usual))
    stores.push_back(usual);
  check_stores(findings, stores);
  const master::SiteConfig& site = config.site;
  if (!site.external_url.empty())
    findings.check("DNS", "Add a record for the host of external_url.",
                   [&site] { return resolve(http::parse_url(site.external_url).address.host); });
  if (!site.board_domain.empty()) {
    const std::string domain(http::host_of(site.board_domain));
    findings.check("DNS", fmt::format("Add a record for *.{} that leads to the masters.", domain),
                   [&domain] { return resolve("any-board." + domain); });
  }
}

void check_agent(Findings& findings, const agent::Config& config) {
  for (const UnsafeChoice& choice : agent::unsafe_choices(config))
    findings.warn("agent's safety", choice.risk, choice.fix);
  check_runtime(findings, config);
  for (const http::Address& master : config.masters) {
    const bool is_ready = findings.check(
        "master " + master.url(), "Start it, or correct master_host and security.tls.", [&master] {
          const http::Response response = http::fetch(master, {.target = "/readyz"}, {kAnswerTimeout});
          if (response.status != 200) throw http::error_of(response);
          return "ready";
        });
    if (is_ready) check_tunnel(findings, master, config.state_dir / protocol::kAuthorityFileName);
  }
  for (const std::string& root : config.shared_roots) {
    if (access(root.c_str(), R_OK | X_OK) != 0)
      findings.warn("shared root " + root, "it cannot be read here",
                    "Mount it, or take it out of the config.");
  }
}

void check_cluster(Findings& findings, const Client& client, bool tries_gateways) {
  Json agents;
  std::string masters_version;
  const bool answers =
      findings.check("cluster", "Start the master, or log in again with `tbhub login`.", [&] {
        agents = client.get("/agents").at("agents");
        masters_version = client.get("/master").value("tbhubVersion", version());
        return client.url() + " answers";
      });
  if (!answers) return;
  findings.check("agents", "Start one with `tbhub agent --config FILE`.", [&agents] {
    if (agents.empty()) throw Error(Code::Unavailable, "there is none, so boards wait for ever");
    return std::to_string(agents.size());
  });
  for (const Json& agent : agents) check_listed_agent(findings, agent, masters_version, tries_gateways);
}

}  // namespace tbhub::cli
