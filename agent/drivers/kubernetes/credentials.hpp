#pragma once

#include "agent/config/config.hpp"
#include "common/base/mutex.hpp"

namespace tbhub::agent::kubernetes {

/// How the agent reaches the API server, and who it is there. Files are read again for each call, so that
/// rotated tokens and certificates are taken up. Any thread may call it, and calls block.
class ApiCredentials {
 public:
  struct Access {
    http::Address server;
    /// This prefix goes before each path, as with a server behind a proxy.
    std::string path_prefix;
    std::string token;
    std::string name_space;
  };

  /// Certificates that a kubeconfig holds are written to `scratch`.
  ApiCredentials(const KubernetesSettings& settings, Path scratch);

  Access current();
  /// The server has refused the token, so a program that made it is run again.
  void forget_token();

 private:
  Access from_kubeconfig() REQUIRES(mutex_);
  std::string file_in(const Setting& section, const std::string& key) const;
  std::string token_from(const Setting& exec) REQUIRES(mutex_);

  Path kubeconfig_;
  std::string context_;
  Path scratch_;
  Mutex mutex_;
  std::string made_token_ GUARDED_BY(mutex_);
  Time made_token_expiry_ GUARDED_BY(mutex_);
};

}  // namespace tbhub::agent::kubernetes
