#include "agent/modes/mode.hpp"

#include "common/http/authority.hpp"

namespace tbhub::agent {

std::unique_ptr<Mode> make_mode(ModeContext context) {
  if (context.config.runtime == "kubernetes") return make_kubernetes_mode(std::move(context));
  if (context.config.runtime == "sidecar") return make_sidecar_mode(std::move(context));
  return make_host_mode(std::move(context));
}

std::shared_ptr<const http::Certificate> gateway_certificate(const Config& config) {
  const Path file = config.state_dir / "gateway.pem";
  if (!exists(file)) replace_file(file, http::self_signed_pair(), Durability::Synced);
  return std::make_shared<http::Certificate>(read_file(file));
}

}  // namespace tbhub::agent
