#include "master/cluster/agent_token.hpp"

#include "common/protocol/enrolment.hpp"
#include "master/config/secrets.hpp"

namespace tbhub::master {

std::string agent_secret_of(const Config& config, const Authority& authority) {
  const Path file = config.state_dir / "agent-token";
  protocol::AgentToken token =
      protocol::AgentToken::parse(secret_or_generated(config.agent_token, file, "agent_token"));
  if (config.agent_token.empty() &&
      std::exchange(token.authority, authority.fingerprint()) != authority.fingerprint())
    replace_file(file, token.text() + "\n", Durability::Synced);
  return token.secret;
}

}  // namespace tbhub::master
