#include "agent/drivers/docker/networks.hpp"

#include <nlohmann/json.hpp>

#include "agent/drivers/docker/firewall.hpp"
#include "common/base/crypto.hpp"
#include "common/base/log.hpp"

namespace tbhub::agent {

JobNetworks::JobNetworks(const DockerEngine& docker, std::function<Json()> labels)
    : docker_(docker), labels_(std::move(labels)), has_firewall_(can_install_firewalls()) {}

JobNetworks::~JobNetworks() {
  const Lock lock(mutex_);
  delete_unused("");
}

// The network's bridge has the same name, which may have 15 characters.
std::string JobNetworks::name_for(const std::string& task_id) const {
  return "tbhub" + digest(dump_json(labels_()) + task_id).substr(0, 10);
}

std::string JobNetworks::ensure(const std::string& network, bool is_private) const {
  Json found = docker_.find("/networks/" + network);
  if (found.is_null()) {
    Json options{{"com.docker.network.bridge.name", network},
                 {"com.docker.network.bridge.enable_icc", is_private ? "true" : "false"}};
    // The daemon's `mtu` applies only to its default bridge, and transfers hang if the host's is smaller.
    const Json usual = docker_.find("/networks/bridge");
    const Json::json_pointer mtu("/Options/com.docker.network.driver.mtu");
    if (usual.contains(mtu)) options[mtu.back()] = usual[mtu];
    docker_.post("/networks/create", {{"Name", network},
                                      {"CheckDuplicate", true},
                                      {"Driver", "bridge"},
                                      {"EnableIPv6", false},
                                      {"Labels", labels_()},
                                      {"Options", options}});
    found = docker_.get("/networks/" + network);
  }
  return found.at("IPAM").at("Config").at(0).at("Gateway");
}

JobNetworks::Membership JobNetworks::join(const Container& container) {
  FirewallRules rules{.name_servers = own_name_servers(), .is_private = container.rank->peers.size() > 1};
  rules.bridge = name_for(rules.is_private ? container.spec.task_id : "");
  Strings local_names;
  const auto open_to = [&](const std::string& host, int port) {
    Strings addresses = ipv4_addresses_of(host);
    for (const std::string& address : addresses) {
      rules.openings.push_back({address, port});
      if (address.starts_with("127.") && !contains(local_names, host_in_container(host)))
        local_names.push_back(host_in_container(host));
    }
    return addresses;
  };
  for (const http::Address& service : container.services) open_to(service.host, service.port);
  for (const protocol::Peer& peer : container.rank->peers) {
    if (!peer.host.empty())
      std::ranges::move(open_to(peer.host, peer.port), std::back_inserter(rules.callers));
  }

  const Lock lock(mutex_);
  joined_[container.spec.id] = rules.bridge;
  rules.gateway = ensure(rules.bridge, rules.is_private);
  // The rules are installed each time, since a reload of the machine's firewall may have removed them.
  if (has_firewall_) install_firewall(rules);
  for (std::string& name : local_names) name += ":" + rules.gateway;
  return {rules.bridge, local_names};
}

void JobNetworks::leave(const std::string& allocation_id) {
  const Lock lock(mutex_);
  joined_.erase(allocation_id);
  delete_unused(name_for(""));
}

void JobNetworks::delete_unused(const std::string& spared) {
  try {
    for (const Json& network : docker_.labelled("/networks?", labels_())) {
      const std::string name = network.at("Name");
      const auto is_in_it = [&name](const auto& entry) { return entry.second == name; };
      if (name == spared || std::ranges::any_of(joined_, is_in_it) ||
          !docker_.get("/networks/" + name).at("Containers").empty())
        continue;
      docker_.remove("/networks/" + name);
      if (has_firewall_) remove_firewall(name);
    }
  } catch (const std::exception& error) {
    log::debug("cannot delete the unused networks of jobs: {}", error.what());
  }
}

}  // namespace tbhub::agent
