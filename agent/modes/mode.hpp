#pragma once

#include "agent/config/config.hpp"
#include "agent/link/link.hpp"
#include "agent/allocation/log/reporter.hpp"
#include "common/http/certificate.hpp"

namespace tbhub::agent {

/// What does the master's bidding behind an agent's link. No call blocks.
class Mode {
 public:
  virtual ~Mode() = default;
  /// Begins a new link. The agent adds what its config says.
  virtual protocol::Hello hello() = 0;
  virtual void receive(const protocol::MasterMessage& message) = 0;
  virtual void lost() = 0;
};

/// What a worker has of its agent.
struct ModeContext {
  const Config& config;
  const std::string& key;
  const Link& link;
  SendToMaster send;

  [[nodiscard]] auto feed() const {
    return [&through = link](const auto& request, const auto& take, const std::stop_token& stop) {
      through.fetch_feed(request, take, stop);
    };
  }
  [[nodiscard]] auto visibility() const {
    return [&through = link](const auto& question, const std::stop_token& stop) {
      return through.ask_visibility(question, stop);
    };
  }
};

/// The master learns its fingerprint over the link, so nobody has to sign it.
std::shared_ptr<const http::Certificate> gateway_certificate(const Config& config);

/// Boards and jobs on this machine, in Docker or as processes.
std::unique_ptr<Mode> make_machine_worker(ModeContext context);
/// Boards as pods.
std::unique_ptr<Mode> make_kubernetes_worker(ModeContext context);
/// The mirror and the gateway of the one board in whose pod it runs. Its master is the Kubernetes agent.
std::unique_ptr<Mode> make_sidecar_worker(ModeContext context);

}  // namespace tbhub::agent
