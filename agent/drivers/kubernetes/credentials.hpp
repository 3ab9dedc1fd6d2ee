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
  [[nodiscard]] std::string keep_in_file(const std::string& name, const std::string& content) const;
  /// Runs the kubeconfig's program, unless its last answer is still valid.
  void renew_with(const Setting& exec) REQUIRES(mutex_);

  Path kubeconfig_;
  std::string context_;
  Path scratch_;
  Mutex mutex_;
  /// The program gives a token, a client certificate, or both.
  struct Made {
    std::string token;
    std::string cert_file;
    std::string key_file;
    Time expiry;
  };
  Made made_ GUARDED_BY(mutex_);
};

}  // namespace tbhub::agent::kubernetes
