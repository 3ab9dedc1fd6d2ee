#pragma once

#include "common/http/message.hpp"
#include "master/core/model/credential.hpp"

namespace tbhub::master {

struct AuditEntry {
  std::int64_t id = 0;
  Time time;
  /// The user's name at that time.
  std::string actor;
  std::string address;
  /// Such as `board.kill`.
  std::string action;
  std::string target;
  std::string detail;
};

/// What the dispatcher needs to know of users. `master/accounts` implements it.
class AccessControl {
 public:
  virtual ~AccessControl() = default;

  /// Returns who sent the request, or nobody. Never blocks.
  [[nodiscard]] virtual Caller authenticate(const http::Request& request) const = 0;
  /// Returns the same caller with the rights that they have now, or nobody. Never blocks.
  [[nodiscard]] virtual Caller refreshed(const Caller& caller) const = 0;
  [[nodiscard]] virtual OrganisationPtr organisation() const = 0;
  /// Adds an entry to the audit trail. Blocks.
  virtual void record(const AuditEntry& entry) = 0;
};

inline Error not_logged_in() {
  return {Code::Unauthenticated, "not logged in, or the session has ended; run `tbhub login`"};
}

}  // namespace tbhub::master
