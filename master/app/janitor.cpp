#include "master/app/janitor.hpp"

#include "common/base/log.hpp"
#include "common/base/pause.hpp"
#include "master/store/audit_store.hpp"

namespace tbhub::master {
namespace {

constexpr Duration kShortestInterval = 1s;
constexpr Duration kLongestInterval = 10min;

}  // namespace

std::jthread start_janitor(Credentials& credentials, ConnectionPool& database, Duration audit_retention) {
  const bool prunes = audit_retention > 0s;
  const Duration interval =
      prunes ? std::clamp(audit_retention, kShortestInterval, kLongestInterval) : kLongestInterval;
  return std::jthread(
      [&credentials, &database, audit_retention, prunes, interval](const std::stop_token& stop) {
        do {
          try {
            credentials.drop_expired();
            for (bool more = prunes; more && !stop.stop_requested();)
              more = AuditStore(database).prune(now() - audit_retention);
          } catch (const Error& error) {
            log::warning("cannot delete what has expired: {}", error.what());
          }
        } while (pause(stop, interval));
      });
}

}  // namespace tbhub::master
