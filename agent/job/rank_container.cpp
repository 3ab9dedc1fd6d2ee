#include "agent/job/rank_container.hpp"

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "agent/job/profiling/hooks.hpp"

namespace tbhub::agent {
namespace {

/// A shorter secret is a test's, and redacting it would hide ordinary words.
constexpr std::size_t kLeastSecretBytes = 8;

using Variables = std::vector<std::pair<std::string, std::string>>;

http::Address address_of(const std::string& url) { return http::parse_url(url).address; }

std::string as_seen(const std::string& url, bool has_containers) {
  if (url.empty() || !has_containers || !http::is_loopback(address_of(url).host)) return url;
  http::Url parts = http::parse_url(url);
  parts.address.host = host_in_container(parts.address.host);
  return parts.address.url() + parts.target;
}

Variables peer_variables(const protocol::RunJob& order, bool has_containers) {
  constexpr std::array<const char*, 4> kTensorFlowRoles{"chief", "worker", "ps", "evaluator"};
  Json vertex{{"environment", "cloud"}};
  Json tensorflow = vertex;
  std::vector<http::Address> addresses;
  Strings authorities;
  for (const protocol::Peer& peer : order.rank.peers) {
    const int rank = static_cast<int>(addresses.size());
    std::string host = peer.host.empty() ? "127.0.0.1" : peer.host;
    if (has_containers)
      host = peer.host.empty() ? rank_host_name(order.container.task_id, rank) : host_in_container(peer.host);
    authorities.push_back(addresses.emplace_back(http::Address{host, peer.port}).authority());
    for (const auto& [layout, pool] :
         {std::pair(&vertex, fmt::format("workerpool{}", peer.group)),
          {&tensorflow,
           kTensorFlowRoles.at(static_cast<std::size_t>(rank == 0 ? 0 : std::max(peer.group, 1)))}}) {
      Json& members = (*layout)["cluster"][pool];
      if (rank == order.rank.rank) (*layout)["task"] = {{"type", pool}, {"index", members.size()}};
      members.push_back(authorities.back());
    }
  }
  return {{"RANK", std::to_string(order.rank.rank)},
          {"LOCAL_RANK", "0"},
          {"WORLD_SIZE", std::to_string(addresses.size())},
          {"MASTER_ADDR", addresses.at(0).host},
          {"MASTER_PORT", std::to_string(addresses.at(0).port)},
          {"TBHUB_PEERS", join(authorities, ",")},
          {"CLUSTER_SPEC", dump_json(vertex)},
          {"TF_CONFIG", addresses.size() > 1 ? dump_json(tensorflow) : ""}};
}

Variables folder_variables(const protocol::RankSpec& rank, const RankPaths& paths) {
  const std::string output = rank.writes_to_store ? rank.output.uri() : paths.output;
  return {{"AIP_TENSORBOARD_LOG_DIR", (rank.writes_to_store ? logs_of(rank).uri() : paths.logs) + "/"},
          {"AIP_MODEL_DIR", output + "/model/"},
          {"AIP_CHECKPOINT_DIR", output + "/checkpoints/"},
          {"PAI_OUTPUT_TENSORBOARD", paths.logs + "/"},
          {"PAI_OUTPUT_MODEL", paths.output + "/model/"},
          {"PAI_OUTPUT_CHECKPOINTS", paths.output + "/checkpoints/"},
          {"TBHUB_OUTPUT", paths.output}};
}

Variables master_variables(const MasterAccess& masters, const RankPaths& paths, bool has_containers) {
  Strings urls;
  bool needs_authority = false;
  for (http::Address master : masters.addresses) {
    // A container's requests do not come from loopback, even on the master's machine.
    if (!master.tls && !masters.terms.allows_plain_http &&
        (has_containers || !http::is_loopback(master.host)))
      needs_authority = master.tls = true;
    urls.push_back(as_seen(master.url(), has_containers));
  }
  const std::string file =
      needs_authority && masters.terms.has_own_certificate ? join_path(paths.control, kAuthorityName) : "";
  return {{"TBHUB_MASTER", join(urls, ",")},
          {"TBHUB_MASTER_CERT_FILE", file},
          {"DET_MASTER_CERT_FILE", file},
          // The certificate may lack the name that the agent dials. An external URL may lead to a proxy's
          // instead.
          {"DET_MASTER_CERT_NAME", file.empty() || masters.terms.has_external_url ? "" : "localhost"}};
}

/// Returns the variables that each cloud's own client reads.
Variables store_variables(const protocol::Store& store, const RankPaths& paths, bool has_containers) {
  const std::string endpoint = as_seen(store.endpoint, has_containers);
  if (store.prefix.starts_with("gs:")) {
    return {{"STORAGE_EMULATOR_HOST", endpoint.substr(0, endpoint.rfind("/storage/v1"))},
            {"GOOGLE_APPLICATION_CREDENTIALS",
             store.secret_key.empty() ? "" : join_path(paths.control, kGoogleKeyName)}};
  }
  if (store.prefix.starts_with("azure:")) {
    return {{"AZURE_STORAGE_ACCOUNT", store.account},
            {"AZURE_STORAGE_KEY", store.secret_key},
            {"AZURE_STORAGE_SAS_URL", store.sas_url},
            {"AZURE_STORAGE_CONNECTION_STRING", store.connection_string}};
  }
  return {{"AWS_ACCESS_KEY_ID", store.access_key},
          {"AWS_SECRET_ACCESS_KEY", store.secret_key},
          {"AWS_SESSION_TOKEN", store.session_token},
          {"AWS_DEFAULT_REGION", store.region},
          {"AWS_REGION", store.region},
          {"AWS_ENDPOINT_URL", endpoint},
          {"S3_ENDPOINT", endpoint}};
}

void add(Strings& environment, const Variables& variables) {
  for (const auto& [name, value] : variables) {
    if (!value.empty()) environment.push_back(fmt::format("{}={}", name, value));
  }
}

}  // namespace

Container container_of(const protocol::RunJob& order, const RankPaths& paths, const MasterAccess& masters,
                       bool has_containers) {
  Container container{order.container, order.rank, {}, masters.addresses};
  for (const std::string& endpoint : order.rank.endpoints) container.services.push_back(address_of(endpoint));
  container.spec.mounts = paths.mounts;
  if (!order.rank.module.empty()) {
    container.rank->command = {"python3", join_path(paths.control, kInstallerName), dump_json(paths.packages),
                               order.rank.module};
  }

  // Libraries would otherwise start a thread for each of the machine's cores.
  Strings defaults{"PYTHONUNBUFFERED=1", "USER=tbhub",
                   fmt::format("OMP_NUM_THREADS={}", std::ceil(order.container.cpus))};
  add(defaults, master_variables(masters, paths, has_containers));
  add(defaults, peer_variables(order, has_containers));
  if (order.rank.writes_to_store)
    add(defaults, store_variables(order.rank.output.store, paths, has_containers));
  if (!paths.hook_sockets.empty()) {
    container.python_path = join_path(paths.control, kHooksName);
    std::ranges::move(hook_variables(container.python_path, paths.hook_sockets),
                      std::back_inserter(defaults));
  }
  Strings fixed;
  add(fixed, folder_variables(order.rank, paths));
  container.spec.environment = merged_environment(defaults, order.container.environment, fixed);
  return container;
}

std::string shown_line(std::string_view line, const protocol::RankSpec& rank) {
  while (line.ends_with('\r')) line.remove_suffix(1);
  std::string text(line.substr(line.rfind('\r') + 1));
  for (const std::string& secret : rank.writes_to_store ? rank.output.store.secrets() : Strings()) {
    // A key file is printed line by line.
    for (const std::string_view part : split(secret, '\n')) {
      const std::size_t at = part.size() < kLeastSecretBytes ? std::string::npos : text.find(part);
      for (std::size_t next = at; next != std::string::npos; next = text.find(part, next + 1))
        text.replace(next, part.size(), "********");
    }
  }
  return text;
}

}  // namespace tbhub::agent
