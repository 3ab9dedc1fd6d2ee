#pragma once

#include "agent/allocation/log/reporter.hpp"
#include "agent/config/config.hpp"
#include "agent/link/link.hpp"
#include "common/http/certificate.hpp"

namespace tbhub::agent {

/// An agent runs in one of three modes: on a host, as a Kubernetes controller, or as the sidecar in a board's
/// pod. The mode owns the allocations and takes the master's messages. No call blocks.
class Mode {
 public:
  virtual ~Mode() = default;
  /// Begins a new link. The agent adds what its config says.
  virtual protocol::Hello hello() = 0;
  virtual void receive(const protocol::MasterMessage& message) = 0;
  virtual void lose_link() = 0;
};

/// The parts of the agent that every mode uses.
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
  [[nodiscard]] auto batches() const { return std::bind_front(&Link::fetch_batch, &link); }
  [[nodiscard]] auto visibility() const {
    return [&through = link](const auto& question, const std::stop_token& stop) {
      return through.ask_visibility(question, stop);
    };
  }
};

/// Returns the mode that the config's runtime calls for.
std::unique_ptr<Mode> make_mode(ModeContext context);

/// Runs boards and jobs on this machine, through a driver.
std::unique_ptr<Mode> make_host_mode(ModeContext context);
/// Runs boards as pods.
std::unique_ptr<Mode> make_kubernetes_mode(ModeContext context);
/// Runs the mirror and the gateway of the one board in its pod. The sidecar's master is the Kubernetes agent.
std::unique_ptr<Mode> make_sidecar_mode(ModeContext context);

/// The master learns the certificate's fingerprint over the link, so nobody has to sign it.
std::shared_ptr<const http::Certificate> gateway_certificate(const Config& config);

/// Makes the folders of a pod that its board's container mounts, before that starts.
void make_pod_folders();

}  // namespace tbhub::agent
