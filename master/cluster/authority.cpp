#include "master/cluster/authority.hpp"

#include "common/base/crypto.hpp"
#include "common/http/authority.hpp"
#include "master/cluster/certificate_table.hpp"

namespace tbhub::master {
namespace {

constexpr std::chrono::days kRenewalInterval{365};
/// Apple's systems refuse a server's certificate that lasts longer than 825 days.
constexpr std::chrono::days kCertificateLifetime{820};
/// Certificates begin this early for clients whose clocks are behind.
constexpr std::chrono::days kBackdating{30};

}  // namespace

Authority::Authority(DatabaseConfig database)
    : database_(std::move(database)),
      pair_(load_or_save_pair(database_, "authority", http::authority_pair())),
      certificate_(http::authority_in(pair_)),
      fingerprint_(http::fingerprint_in(pair_)),
      for_agents_(std::make_shared<http::Certificate>(http::issue_pair(pair_, {"localhost"}))) {}

std::shared_ptr<const http::Certificate> Authority::for_users(const Strings& hosts) const {
  const auto source = [database = database_, authority = pair_, hosts, period = std::int64_t{-1},
                       pair = std::string()]() mutable {
    if (const std::int64_t current = system_time().time_since_epoch() / kRenewalInterval; current != period) {
      const Time from = Time(current * kRenewalInterval) - kBackdating;
      const Time until = from + kCertificateLifetime;
      pair = load_or_save_pair(database, fmt::format("users {} {}", current, digest(join(hosts, " "))),
                               http::issue_pair(authority, hosts, from, until), until);
      period = current;
    }
    return http::Certificate::Pem{pair, pair};
  };
  return std::make_shared<http::Certificate>("the cluster's authority", source);
}

}  // namespace tbhub::master
