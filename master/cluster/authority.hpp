#pragma once

#include "common/base/text.hpp"
#include "common/http/certificate.hpp"
#include "master/config/database.hpp"

namespace tbhub::master {

/// The cluster's own certificate authority. Its key is in the database, so every master has it, also after a
/// restore.
class Authority {
 public:
  /// The first master to start creates the authority.
  explicit Authority(DatabaseConfig database);

  /// Returns PEM text.
  [[nodiscard]] const std::string& certificate() const { return certificate_; }
  [[nodiscard]] const std::string& fingerprint() const { return fingerprint_; }

  /// Returns the certificate that agents are shown inside their tunnels.
  [[nodiscard]] const std::shared_ptr<const http::Certificate>& for_agents() const { return for_agents_; }
  /// Returns a certificate for these hosts that is renewed every year. The certificate survives a restart,
  /// because a browser that has accepted it would ask again about a new one.
  [[nodiscard]] std::shared_ptr<const http::Certificate> for_users(const Strings& hosts) const;

 private:
  DatabaseConfig database_;
  std::string pair_;
  std::string certificate_;
  std::string fingerprint_;
  std::shared_ptr<const http::Certificate> for_agents_;
};

}  // namespace tbhub::master
