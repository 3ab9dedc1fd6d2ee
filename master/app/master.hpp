#pragma once

#include <memory>

#include "master/config/config.hpp"

namespace tbhub::master {

/// A running master. It serves from construction to destruction, and boards outlive it.
class Master {
 public:
  explicit Master(Config config);
  ~Master();

  /// Applies the new policy, except for its pools and the scheduler's settings.
  void reload(Policy policy);
  [[nodiscard]] int port() const;

  // The rest is for a program that runs its own master, as `tbhub dev` does.

  /// Returns the token with which agents enrol, which also names the authority.
  [[nodiscard]] std::string agent_token() const;
  [[nodiscard]] bool has_connected_agent() const;
  /// Returns `previous` if it is still valid, and otherwise a new long-lived token.
  std::string admin_token(const std::string& previous);
  /// Waits up to `limit` for the containers to go.
  void put_boards_to_sleep(const std::string& why, Duration limit);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace tbhub::master
