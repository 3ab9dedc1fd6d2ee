#include "agent/drivers/docker/firewall.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netdb.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "common/base/error.hpp"
#include "common/base/process.hpp"

namespace tbhub::agent {
namespace {

constexpr Duration kNftLimit = 20s;
/// The last two are where Alibaba Cloud and Azure serve a machine's secrets.
constexpr std::string_view kForbidden = "127.0.0.0/8, 169.254.0.0/16, 100.100.100.200, 168.63.129.16";

Path find_nft() {
  const Path found = find_program("nft");
  return found.empty() ? find_program("/usr/sbin/nft") : found;
}

/// The script takes effect whole or not at all.
void run_nft(const std::string& script) {
  const Fd output = memory_file("");
  const Process nft = Process::spawn({.arguments = {find_nft(), script}, .output = output.get()});
  while (!nft.wait_for_exit(kNftLimit)) nft.signal(SIGKILL);
  if (nft.reap() != 0)
    throw Error(Code::FailedPrecondition, "the agent cannot set up the firewall of its jobs: nft: {}",
                first_line(read_at(output, 0, kKiB)));
}

/// The script adds the table first, so that it works whether or not the table is there.
std::string deletion_of(const std::string& bridge) {
  return fmt::format("add table inet {0}\ndelete table inet {0}\n", bridge);
}

}  // namespace

std::string nft_script(const FirewallRules& rules) {
  const std::string from_jobs = fmt::format(R"(iifname "{}")", rules.bridge);
  // This chain runs before any address is translated, which also keeps jobs from the ports that other
  // containers publish.
  Strings leaving{"type filter hook prerouting priority -150",
                  fmt::format(R"(iifname != "{}" accept)", rules.bridge), "meta nfproto ipv6 drop",
                  "ct direction reply accept"};
  Strings relaying{"type nat hook prerouting priority -110"};
  for (const auto& [address, port] : rules.openings) {
    const bool is_loopback = address.starts_with("127.");
    const std::string packets =
        fmt::format("ip daddr {} tcp dport {}", is_loopback ? rules.gateway : address, port);
    leaving.push_back(packets + " accept");
    if (is_loopback) relaying.push_back(fmt::format("{} {} dnat ip to {}", from_jobs, packets, address));
  }
  for (const std::string& address : rules.name_servers) {
    if (!address.starts_with("127."))
      leaving.push_back(fmt::format("ip daddr {} meta l4proto {{ tcp, udp }} th dport 53 accept", address));
  }
  leaving.emplace_back("fib daddr type { local, broadcast, multicast } reject");
  leaving.push_back(fmt::format("ip daddr {{ {} }} reject", kForbidden));

  Strings arriving{"type filter hook forward priority -1",
                   fmt::format(R"(oifname != "{}" accept)", rules.bridge),
                   "ct state { established, related } accept"};
  if (rules.is_private) arriving.push_back(from_jobs + " accept");
  for (const std::string& address : rules.callers)
    arriving.push_back(fmt::format("ip saddr {} accept", address));
  arriving.emplace_back("reject");
  return fmt::format(
      "{}table inet {} {{\nchain leaving {{\n{}\n}}\nchain relaying {{\n{}\n}}\nchain arriving "
      "{{\n{}\n}}\n}}\n",
      deletion_of(rules.bridge), rules.bridge, join(leaving, "\n"), join(relaying, "\n"),
      join(arriving, "\n"));
}

bool can_install_firewalls() {
  if (geteuid() != 0 || find_nft().empty()) return false;
  try {
    run_nft("list tables");
    return true;
  } catch (const Error&) {
    return false;
  }
}

void install_firewall(const FirewallRules& rules) {
  run_nft(nft_script(rules));
  if (std::ranges::any_of(rules.openings, [](const FirewallRules::Opening& opening) {
        return opening.address.starts_with("127.");
      }))
    write_at(open_file(fmt::format("/proc/sys/net/ipv4/conf/{}/route_localnet", rules.bridge), O_WRONLY), 0,
             "1");
}

void remove_firewall(const std::string& bridge) { run_nft(deletion_of(bridge)); }

Strings ipv4_addresses_of(const std::string& host) {
  const addrinfo wanted{.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &wanted, &found) != 0) return {};
  Strings addresses;
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    std::array<char, INET_ADDRSTRLEN> text{};
    if (getnameinfo(entry->ai_addr, entry->ai_addrlen, text.data(), text.size(), nullptr, 0,
                    NI_NUMERICHOST) == 0)
      addresses.emplace_back(text.data());
  }
  freeaddrinfo(found);
  return addresses;
}

Strings own_name_servers() {
  constexpr std::string_view kKeyword = "nameserver";
  Strings addresses;
  // Docker reads the second where the first names only systemd's stub.
  for (const Path file : {"/etc/resolv.conf", "/run/systemd/resolve/resolv.conf"}) {
    const std::string text = exists(file) ? read_file(file) : "";
    for (const std::string_view line : split(text, '\n')) {
      if (!line.starts_with(kKeyword)) continue;
      const std::string address(trim(line.substr(kKeyword.size())));
      if (in_addr parsed{}; inet_pton(AF_INET, address.c_str(), &parsed) == 1) addresses.push_back(address);
    }
  }
  return addresses;
}

}  // namespace tbhub::agent
